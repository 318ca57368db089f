"""A figure's options, and the Python API."""

import contextlib
import itertools
import re
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest
import yaml
from helpers import ROOT, aggregate, environment, table
from made_up import write_journal
from matplotlib.text import Text
from pypdf import PdfReader

import accelbench
from accelbench import Fatal, plot
from accelbench.config import schema
from accelbench.render.plots import PLOTS, check_all

RATES = {"fp32": 2.0, "fp16": 8.0}
GRID = {
    "precisions": list(RATES),
    "variants": "stock tuned",
    "gemm": {"sizes": [256, 512, 1024]},
    "bert": {"batches": [1, 32, 1024]},
    "conv": {"batches": [1, 32]},
    "elementwise": {"sizes": [2**10, 2**20, 2**30]},
}
MATRICES = ["Mycielski/mycielskian11", "Mycielski/mycielskian12"]


def rate(platform, case):
    """The A100 is thrice the T4, tuning gains a half, and one matrix is 100 times quicker."""
    factors = {"a100": 3, "tuned": 1.5, MATRICES[1]: 100}
    found = RATES[case["precision"]]
    for trait in (platform, case["variant"], case["shape"].get("name")):
        found *= factors.get(trait, 1)
    return found


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two devices")
    for platform, matrices in (("a100", MATRICES), ("t4", MATRICES[:1])):
        spmm = {"matrices": matrices, "widths": [8, 64]}
        write_journal(folder, platform, rate, **GRID, spmm=spmm)
    return folder


@pytest.fixture(scope="module")
def results(place):
    return accelbench.load(place, archived=False)


def heights(panel):
    """Of its curves, which are flat. A datasheet's line has no marks."""
    return sorted(round(line.get_ydata()[0], 6) for line in panel.lines if line.get_markevery())


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_options_choose_what_is_drawn(results):
    def drawn(**options):
        return [heights(panel) for panel in plot(results, "fig2_gemm", **options).axes]

    assert drawn() == [[6, 24], [2, 8]]
    assert drawn(platforms=["T4", "a100"]) == [[2, 8], [6, 24]]
    assert drawn(platforms="t4", precisions="half") == [[8]]
    assert drawn(platforms="t4", variants="tuned") == [[3, 12]]
    assert drawn(overlay=True, precisions="fp32", variants=["stock", "tuned"]) == [[2, 3, 6, 9]]


def test_overlaid_curves_differ_and_the_legend_tells_them(results):
    figure = plot(results, "fig2_gemm", overlay=True, variants="stock tuned")
    curves = [line for line in figure.axes[0].lines if line.get_markevery()]
    looks = {(line.get_color(), line.get_linestyle(), line.get_linewidth()) for line in curves}
    assert len(looks) == len(curves) == 8
    assert legend(figure) == ["A100", "T4", "FP16", "FP32", "tuned"]
    one = plot(results, "fig2_gemm", overlay=True, precisions="fp16")
    assert legend(one) == ["A100 FP16", "T4 FP16"]


def test_overlaid_means_are_over_shared_problems(results):
    options = {"precisions": "fp32"}
    assert heights(plot(results, "fig5_spmm", **options).axes[0]) == [60]
    figure = plot(results, "fig5_spmm", **options, overlay=True)
    assert heights(figure.axes[0]) == [2, 6]
    assert "over the same problems, leaving out 6 cases" in figure.get_label()


def test_a_thinned_variant_is_held_against_the_same_problems(folder):
    """Tuned has other products at each batch, and their rates differ."""
    grid = {"suites": "bert", "precisions": "fp32", "bert": {"batches": [1, 2, 4, 8]}}

    def uneven(platform, case):
        gain = 1.5 if case["variant"] == "tuned" else 1
        return gain * len(case["shape"]["name"]) ** 2

    write_journal(folder, "t4", uneven, **grid, variants="stock")
    write_journal(folder, "t4", uneven, **grid, variants="tuned", thin=3)
    figure = plot(accelbench.load(archived=False), "fig3_bert", variants="stock tuned")
    for panel in figure.axes:
        tuned, stock = (dict(line.get_xydata()) for line in panel.lines if line.get_markevery())
        assert [tuned[x] / stock[x] for x in tuned] == pytest.approx([1.5] * len(tuned))
    assert "a curve also moves with which were timed" in figure.get_label()


def test_platforms_that_share_no_problem_are_not_overlaid(folder):
    third = ["JGD_Trefethen/Trefethen_2000"]
    for platform, matrices in (("a100", MATRICES), ("t4", third)):
        write_journal(folder, platform, rate, suites="spmm", **GRID, spmm={"matrices": matrices})
    with pytest.raises(Fatal, match="fig5_spmm: these curves share no problem"):
        plot(accelbench.load(archived=False), "fig5_spmm", overlay=True)


def test_size_and_scales(results, tmp_path):
    figure = plot(results, "fig2_gemm", width=3.3, height=2, yscale="linear", overlay=True)
    (panel,) = figure.axes
    assert (panel.get_xscale(), panel.get_yscale(), panel.get_ylim()[0]) == ("log", "linear", 0)
    assert plot(results, "fig2_gemm", xscale="linear").axes[0].get_xscale() == "linear"
    figure.savefig(tmp_path / "f.pdf")
    box = PdfReader(tmp_path / "f.pdf").pages[0].mediabox
    assert (box.width / 72, box.height / 72) == pytest.approx((3.3, 2))


@pytest.mark.parametrize("name", [name for name in PLOTS if re.match("fig[2-6]", name)])
def test_at_a_columns_width_no_text_is_small_cut_or_covered(results, name):
    figure = plot(results, name, overlay=True, width=3.3)
    figure.draw_without_rendering()
    texts = [text for text in figure.findobj(Text) if text.get_visible() and text.get_text()]
    boxes = [(text.get_text(), text.get_window_extent()) for text in texts]
    assert min(text.get_fontsize() for text in texts) >= 6
    inside = figure.bbox.padded(1)
    assert not [text for text, box in boxes if not all(inside.contains(*p) for p in box.corners())]
    pairs = itertools.combinations(boxes, 2)
    assert not [(a, b) for (a, one), (b, other) in pairs if one.overlaps(other)]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("fig2_gem", {}, "unknown figure 'fig2_gem'. Did you mean fig2_gemm?"),
        ("fig2_gemm", {"platforms": "a1000"}, "unknown platform 'a1000'. Did you mean a100?"),
        ("fig2_gemm", {"precisions": "fp33"}, "unknown precision 'fp33'"),
        ("fig2_gemm", {"widht": 3}, "Did you mean width?"),
        ("fig2_gemm", {"width": 330}, "width: a size is in inches, from 2 to 40, not 330"),
        ("fig2_gemm", {"yscale": "lin"}, "Did you mean linear?"),
        ("fig2_gemm", {"platforms": "v100"}, "nothing was timed with these options"),
        ("fig3_bert", {"width": 2, "height": 2}, "Give it a larger width or height"),
        ("roofline", {"overlay": True}, "roofline has no option overlay. It takes: platforms"),
        ("roofline", {"precisions": "fp16 fp32"}, "roofline: it shows one precision at a time"),
        ("stencil", {}, "stencil: nothing that it shows has been timed"),
    ],
)
def test_a_mistake_is_named(results, name, options, message):
    with pytest.raises(Fatal, match=re.escape(message)):
        plot(results, name, **options)


def test_the_config_is_checked_before_anything_is_drawn():
    with pytest.raises(Fatal, match="unknown figure 'gemm'"):
        check_all(schema.from_values({"figures": {"gemm": None}}))


def test_a_choice_without_a_timing_is_named_in_the_caption(results):
    caption = plot(results, "fig2_gemm", platforms="t4, v100", precisions="fp32 fp64").get_label()
    assert caption.endswith("No timing was found for v100 and fp64 on the T4.")


@pytest.mark.parametrize("name", ["fig2_gemm", "roofline", "stock_against_tuned"])
def test_gaps_and_unchecked_results_are_named_in_the_caption(folder, name):
    grid = {"suites": "gemm", "gemm": GRID["gemm"]}
    path = write_journal(folder, "t4", rate, **grid, precisions="fp32", variants="stock tuned")
    path.write_text(path.read_text().replace('"checked":true', '"checked":false'))
    write_journal(folder, "t4", rate, **grid, precisions="fp16", variants="stock")
    results = accelbench.load(archived=False)
    assert "The results of the T4 were not checked." in plot(results, name).get_label()
    both = {"precisions": pd.Series(["fp16", "fp32"]).unique(), "variants": "stock tuned"}
    assert "for fp16 tuned on the T4." in plot(results, "fig2_gemm", **both).get_label()


def test_ones_own_run_comes_before_an_imported_one(folder):
    grid = {"suites": "gemm", **GRID, "precisions": "fp32"}
    write_journal(folder, "t4", rate, **grid)
    other = write_journal(folder / "there", "t4", lambda *_: 5.0, **grid)
    (folder / "journal/imported").mkdir()
    other.rename(folder / "journal/imported/t4.jsonl")
    results = accelbench.load(archived=False)
    for name, height in (("t4", 2), ("t4@imported", 5), ("imported", 5)):
        assert list(map(heights, plot(results, "fig2_gemm", platforms=name).axes)) == [[height]]


def test_the_other_figures_take_their_options(results):
    figure = plot(results, "stock_against_tuned", platforms="t4", precisions="fp16", width=3)
    assert (len(figure.axes), legend(figure), figure.get_figwidth()) == (1, ["FP16"], 3)
    assert "All are in FP16." in plot(results, "roofline", precisions="fp16").get_label()
    first, second, _ = plot(results, "fig1_architectures", width=3.3).axes
    assert first.get_position().y0 > second.get_position().y1


def test_arguments_come_before_the_config_and_the_style_stays(place, folder):
    (place / "my.mplstyle").write_text("font.family: serif\n")
    config = {"archived": False, "paper": {"style": "my.mplstyle"}}
    config["figures"] = {"fig2_gemm": {"width": 4, "overlay": True}}
    (folder / "c.yaml").write_text(yaml.safe_dump(config))
    figure = plot(accelbench.load(place, "c.yaml"), "fig2_gemm", overlay=False)
    assert (figure.get_figwidth(), len(figure.axes)) == (4, 2)
    assert matplotlib.rcParams["font.family"] == ["sans-serif"]
    figure.savefig("f.pdf")
    saved = (folder / "f.pdf").read_bytes()
    assert b"DejaVuSerif" in saved and b"DejaVuSans" not in saved and b"Type3" not in saved
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_frames_are_the_csv_files_with_types_and_sizes(place, results):
    with contextlib.chdir(place):
        aggregate({"platforms": [], "archived": False})
    frame = results.measurements
    for name in ("measurements", "summary"):
        written = table(place, name).dropna(axis=1, how="all").drop(columns="series")
        found = getattr(results, name)[written.columns].replace("", None)
        pd.testing.assert_frame_equal(found, written, check_dtype=False)
    assert "object" not in set(map(str, frame.dtypes))
    assert [str(frame[name].dtype) for name in ("n", "checked", "case")] == ["Int64", "bool", "str"]
    assert set(frame.query("suite == 'gemm'")["k"]) == {256, 512, 1024}
    assert set(frame.query("suite == 'conv'")["kernel_h"]) == {1, 3, 7}
    assert set(frame.query("suite == 'spmm'")["name"]) == set(MATRICES)
    assert results.claims.set_index("claim")["verdict"]["C3"] == "not tested"
    assert results.models.empty and "per_second" in results.models


def test_a_wrong_folder_is_refused_and_an_empty_one_is_empty(place, folder):
    with pytest.raises(Fatal, match="there is no folder nowhere"):
        accelbench.load("nowhere")
    with pytest.raises(Fatal, match="has no journal/ in it"):
        accelbench.load(place / "journal")
    assert accelbench.load(archived=False).measurements.empty and not list(folder.iterdir())


def test_the_pages_examples_run_without_torch(folder):
    page = (ROOT / "docs/python.md").read_text()
    (config,) = re.findall(r"```yaml\n(.*?)```", page, re.S)
    check_all(schema.from_values(yaml.safe_load(config)))
    assert all(f"`{name}`" in page for name in [*PLOTS, *schema.FigureOptions.model_fields])
    code = "".join(re.findall(r"```python\n(.*?)```", page, re.S))
    command = [sys.executable, "-c", f"import sys; sys.modules['torch'] = None\n{code}"]
    said = subprocess.check_output(command, text=True, env=environment())
    assert re.search(r"fp32 +\d\d\.", said) and "GEMM throughput by size" in said
    assert [file.name for file in folder.iterdir()] == ["gemm.pdf"]
