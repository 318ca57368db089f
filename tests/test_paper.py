"""The PDF and its source, for no platform, one and eight."""

import contextlib
import gzip
import re
import subprocess
import zipfile
from dataclasses import replace

import matplotlib
import pytest
from helpers import accelbench, needs_tex, pdf_text, redraw, run, squeezed, sweep, table, typeset
from made_up import DEVICES, NAMES, STUDY, analyse, as_published, write_journal
from matplotlib.figure import Figure
from matplotlib.text import Text
from pypdf import PdfReader

from accelbench import plot
from accelbench.analysis.headlines import headlines
from accelbench.config.schema import Paper
from accelbench.host import paths
from accelbench.host.errors import Fatal
from accelbench.plan.suites import SUITES
from accelbench.render.figures.looks import settings
from accelbench.render.parts import parts
from accelbench.render.plots import PLOTS
from accelbench.render.tables.table import Table, across
from accelbench.study.independent import sets

REDRAW = {"platforms": [], "archived": False}


def build(folder, **config):
    with contextlib.chdir(folder):
        redraw({**REDRAW, **config})
    return clean_text(folder)


def clean_text(folder):
    """The paper's, if TeX had no complaint."""
    log = (folder / "results/state/latex/paper.log").read_text(errors="replace")
    assert not re.findall(
        r"Overfull.*|.*undefined.*|.*Float too large.*|.*multiply defined.*|Missing character.*",
        log,
    )
    return pdf_text(folder / "results/paper.pdf")


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    with contextlib.chdir(tmp_path_factory.mktemp("empty")):
        return analyse(archived=True)[0]


@pytest.fixture(scope="module")
def eight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eight")
    for platform in STUDY:
        write_journal(folder, platform, noise=0.02)
    for name in NAMES:
        write_journal(
            folder, name, noise=0.1, devices=DEVICES, thin=4, variants="stock tuned", run=name
        )
    return folder


@needs_tex
def test_nothing_measured(folder):
    text = build(folder)
    assert (
        squeezed("We took no new timings") in text and squeezed("could test none of them") in text
    )
    assert squeezed("not tested") not in text
    drawn = {path.stem for path in (folder / "results/figures").glob("*.png")}
    assert drawn == {"fig1_architectures", "study_cells"}


@needs_tex
def test_what_ships_is_redrawn_without_torch_and_reproducibly(folder):
    (folder / "hide").mkdir()
    (folder / "hide/torch.py").write_text("raise ImportError('torch is not installed')")
    run(folder, {"platforms": []}, env={"PYTHONPATH": str(folder / "hide")})
    text = clean_text(folder)
    for kind, count in (("Figure", 8), ("Table", 8)):
        places = [text.index(f"{kind}{number}:") for number in range(1, count + 1)]
        assert places == sorted(places)
    abstract = text[: text.index("1Introduction")]
    for words in (
        "the A100 is 1.16 to 1.27 times as fast as the V100 (the study: 1.30)",
        "the MI100 is 1.99 times as fast as the V100 (the study: 2.06)",
        "do not support its FP32 convolution results: in true FP32, the A100 is 1.14 times",
        "On the archived H100, the less precise TF32 makes convolution 1.99 times as fast",
        "lowers the mean for convolution by 20%",
        "CSR still leads (4.14 times COO), but PyG no longer beats COO (0.751 times)",
    ):
        assert squeezed(words) in abstract
    for words in ("towards no verdict", "allocator was fragmented", "had never met hardware"):
        assert squeezed(words) in text

    claims = table(folder, "claims")
    assert set(claims["verdict"]) == {"not tested", "evidence only"}
    assert {
        (row.claim, row.independent_source): (round(row.independent, 3), row.independent_cases)
        for row in claims.dropna(subset="independent").itertuples()
    } == {
        ("T3 a100 dense fp32", "NeuSight training"): (1.272, 6457),
        ("T3 a100 dense fp32", "NeuSight test"): (1.161, 1040),
        ("T3 mi100 dense fp32", "NeuSight test"): (1.991, 1040),
        ("gemm h100 fp32", "NeuSight test"): (3.446, 1040),
        ("T4 a100 dense fp32", "NeuSight training"): (1.139, 4784),
        ("T3 v100 dense fp16", "DeepBench"): (3.853, 160),
        ("T4 v100 dense fp16", "DeepBench"): (2.567, 90),
        ("T4 mi100 dense fp16", "MIOpen"): (1.813, 539),
    }
    h100 = claims[claims["source"] == "H100 (archived)"].set_index("claim")["measured"].round(2)
    assert list(h100[["tf32_conv", "grid_conv", "csr", "pyg"]]) == [1.99, 0.8, 4.14, 0.75]
    theirs = table(folder, "summary").query("origin == 'published' and relative != 1")
    assert sorted(theirs["relative"]) == pytest.approx(sorted(claims["independent"].dropna()))
    assert not table(folder).query("origin == 'published'")["checked"].any()

    first = [(folder / "results" / name).read_bytes() for name in ("paper.pdf", "paper-source.zip")]
    typeset({"platforms": []})
    assert (folder / "results/paper.pdf").read_bytes() == first[0]
    assert (folder / "results/paper-source.zip").read_bytes() == first[1]


def test_a_gpu_beside_a_cpu_is_not_flattened(shipped):
    figure = plot(shipped, "fig2_gemm")
    low, high = figure.axes[-1].get_ylim()
    assert low > 1 and high < 3000 and "own vertical scale" in figure.get_label()
    assert "Tried to allocate 26.71 GiB\n" in headlines(shipped)


def panels(results, source, suite):
    return list(parts(results, source, results.drawn(source, suite)))


def test_figures_keep_apart_what_the_study_varies(shipped):
    h100 = shipped.sources[-1]
    assert [panels(shipped, h100, suite) for suite in ("conv", "spmm", "elementwise")] == [
        ["ResNet-18", "ResNet-50", "MobileNetV2"],
        ["COO", "CSR", "PyG"],
        ["ReLU", "sigmoid", "square"],
    ]
    assert panels(shipped, h100, "bert")[2:4] == [
        "128 tokens, 32 heads",
        "384 tokens, 12 heads",
    ]


def test_shared_layers_make_no_network_and_odd_shapes_no_curve(folder):
    sizes = {"sizes": [256, 512, [1, 49152, 576]]}
    write_journal(folder, "h100", suites="gemm conv", conv={"models": "resnet18"}, gemm=sizes)
    results, _ = analyse()
    assert panels(results, results.sources[0], "conv") == ["ResNet-18"]
    figure = plot(results, "fig2_gemm")
    joined = [line for line in figure.axes[0].lines if line.get_linestyle() != "None"]
    assert {tuple(line.get_xdata()) for line in joined} == {(256, 512)}


def test_the_archived_h100_is_as_its_note_says(shipped):
    cases = shipped.cases.query("platform == 'h100'")
    assert len(cases) == 21_468 - 18 and "energy" not in set(cases["suite"])
    assert cases["reason"].str.contains("reserved by PyTorch but unallocated").sum() == 15


@needs_tex
def test_eight_platforms_that_match_the_study(eight):
    text = build(eight, devices=DEVICES)
    assert squeezed("Of the study's eight claims, all are reproduced") in text
    assert squeezed("We have not measured") not in text
    for name in NAMES:
        assert squeezed(f"On the {name}, tuned FP32 routes") in text
        assert squeezed(name) in pdf_text(eight / "results/figures/fig2_gemm.pdf")
    assert set(table(eight)["platform"]) == {*STUDY, *NAMES[:2], "'=1+1"}


@needs_tex
def test_a_contradiction_is_said(folder):
    write_journal(folder, "v100", suites="gemm")
    write_journal(folder, "a100", lambda *args: as_published(*args) / 4, suites="gemm")
    text = build(folder)
    assert squeezed("Our data contradict “In FP16 and FP64 GEMM the A100 leads”") in text
    assert squeezed("We have not measured the study's GC200, SN10 or MI100") in text


@needs_tex
def test_transfers_energy_and_external_programs(folder):
    def rate(platform, case):
        if case["implementation"] == "offload":
            return case["shape"]["n"] / 300
        return {"fp16": 8.0, "fp32": 1.0, "fp64": 0.5}[case["precision"]]

    write_journal(folder, "h100", rate, suites="gemm transfer stencil apps energy")
    entry = {"platform": "cpu", "format": "cudasift"}
    external = [
        {**entry, "name": "R&D_1", "command": "echo Avg workload time = 12.5 ms"},
        {**entry, "command": "false"},
    ]
    sweep({"platforms": "cpu", "suites": "external", "external": external})
    text = build(folder, platforms="cpu")
    assert squeezed("an FP32 GEMM on the H100 beats the host from n = 512") in text
    assert squeezed("8.00 (103) 0.500 (103) 8.00 0.500") in text
    assert squeezed("R&D_1 CPU 12.5 ms lower") in text and squeezed("cudasift CPU failed") in text
    assert table(folder, "tables/energy").iloc[0]["GFLOP/J"] == pytest.approx(8e3 / 300, rel=0.01)


@needs_tex
def test_authors_make_the_paper_their_own_and_take_it_elsewhere(folder, capsys):
    write_journal(folder, "cpu", scale="smoke", suites="gemm")
    mine = folder / "my paper"
    (mine / "art").mkdir(parents=True)
    (mine / "introduction.tex").write_text(
        "\\section{Wstęp}\nFrom Gdańsk. ((( summary.fastest(results) )))\n\\input{more}\n"
    )
    (mine / "more.tex").write_text("Thanks. \\includegraphics[width=1cm]{art/logo}\n")
    Figure().savefig(mine / "art/logo.pdf")
    (mine / "intro.tex").write_text("A private draft.")
    (folder / "my.mplstyle").write_text("font.family: serif\n")
    authors = ["Łukasz Wałęsa, Jr.", "Nguyễn Thị Phương", "Þórður Erdős-Đurić"]
    paper = {
        "title": "Łódź & 100%",
        "authors": authors,
        "style": "my.mplstyle",
        "folder": mine.name,
    }
    redraw({**REDRAW, "paper": paper})
    said = capsys.readouterr().err
    assert "does not use these files of my paper: intro.tex" in " ".join(said.split())
    assert b"DejaVuSerif" in (folder / "results/figures/fig2_gemm.pdf").read_bytes()

    with zipfile.ZipFile(folder / "results/paper-source.zip") as archive:
        archive.extractall(folder / "elsewhere")
        names = archive.namelist()
    assert {"paper.tex", "paper.bbl", "more.tex", "art/logo.pdf"} < set(names)
    assert "intro.tex" not in names and all((folder / "results/latex" / n).is_file() for n in names)
    for _ in range(2):  # without BibTeX
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
        subprocess.run(command, cwd=folder / "elsewhere", check=True, capture_output=True)
    text = pdf_text(folder / "elsewhere/paper.pdf")
    assert text == pdf_text(folder / "results/paper.pdf")
    for words in (paper["title"], *authors[:2], "Þórður Erdős", "Wstęp From Gdańsk. At its best"):
        assert squeezed(words) in text
    assert PdfReader(folder / "results/paper.pdf").metadata.title == paper["title"]

    (mine / "more.tex").write_text("\\nonsense\n")
    with pytest.raises(SystemExit, match="1"):
        typeset({**REDRAW, "paper": paper})
    said = capsys.readouterr().err
    assert "Undefined control sequence" in said and "nonsense" in said


@needs_tex
@pytest.mark.parametrize("layout", ["onecolumn", "twocolumn"])
def test_a_long_table_breaks_between_pages_and_loses_no_row(folder, layout):
    rows = [[f"row{number}!", "a long reason " * 12, "1,000"] for number in range(90)]
    wrapped = Table("a", "Wrapped.", ["Name", "Why", "Cases"], rows, ["l", 1.0, "r"], note="Note.")
    keys = [(f"key{number}!",) for number in range(30)]
    groups = {f"Platform {name} " * 2: {"ms": dict.fromkeys(keys, name)} for name in "ABCDEFGH"}
    folded, short = across("b", "Folded.", ["Key"], keys, groups), replace(wrapped, rows=rows[:2])
    (folder / "t.tex").write_text(
        rf"\documentclass[{layout}]{{article}}\usepackage[textwidth=6.5in]{{geometry}}"
        r"\usepackage{booktabs,tabularx,longtable}\begin{document}"
        rf"{wrapped.latex()}{folded.latex()}{short.latex()}\end{{document}}"
    )
    for _ in range(2):
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "t.tex"]
        subprocess.run(command, check=True, capture_output=True)
    assert not re.findall("Overfull.*|.*too large.*", (folder / "t.log").read_text())
    text = pdf_text(folder / "t.pdf")
    assert all(row[0] in text for row in rows) and text.count("key29!") == 3
    assert text.count("NameWhyCases") > 3 and "Table2:Folded" in text and "Table3:Wrapped" in text


@pytest.mark.parametrize(
    ("paper", "error"),
    [
        ({"style": "none.mplstyle"}, "there is no file none.mplstyle"),
        ({"folder": "none"}, "there is no folder none"),
        ({"folder": "."}, "a folder of its own"),
    ],
)
def test_a_wrong_place_is_refused_before_anything_runs(folder, paper, error):
    assert (
        error
        in Paper(**{"title": "t", "authors": [], "style": None, "folder": None} | paper).problem()
    )


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("font.sise: 9", "Bad key font.sise"),
        ("font.size: big", "Bad value"),
        ("font.family: No Such Font", "none of the fonts"),
    ],
)
def test_a_wrong_style_is_refused(folder, text, error):
    (folder / "s").write_text(text)
    with pytest.raises(Fatal, match=error):
        settings(folder / "s")


def test_a_style_reaches_fonts_sizes_and_lines_of_every_figure(folder):
    write_journal(folder, "h100", scale="smoke", suites=" ".join(set(SUITES) - {"external"}))
    (folder / "s").write_text("font.family: serif\nfont.size: 11.25\nlines.linewidth: 2.2\n")
    both = analyse()[0], analyse(paper={"style": "s"})[0]
    for name in PLOTS.keys() - {"models_split", "jax_against_torch"}:  # no data for these
        seen = []
        for results in both:
            figure = plot(results, name)
            with matplotlib.rc_context(figure.style):  # ticks are made on first sight
                texts = [text for text in figure.findobj(Text) if text.get_text()]
            sizes = sorted({text.get_fontsize() for text in texts})
            widths = sorted({line.get_linewidth() for axes in figure.axes for line in axes.lines})
            seen.append((sizes, widths, {text.get_fontfamily()[0] for text in texts}))
        plain, styled = seen
        assert styled[0] == pytest.approx([1.5 * size for size in plain[0]]), name
        assert styled[1] == pytest.approx([2 * width for width in plain[1]]), name
        assert (plain[2], styled[2]) == ({"sans-serif"}, {"serif"})


def test_the_shipped_timings_are_what_the_import_makes_of_their_sources(folder, data):
    for label, facts in sets().items():
        for name, arguments in facts["imports"].items():
            file, *options = arguments.split()
            source = data / "published" / file
            accelbench(folder, "import", source, *options, "--label", label)
            (made,) = (folder / "journal/imported").iterdir()
            kept = paths.INDEPENDENT / f"{name}.jsonl.gz"
            assert gzip.decompress(made.read_bytes()) == gzip.decompress(kept.read_bytes())
            made.unlink()
