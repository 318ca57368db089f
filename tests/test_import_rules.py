"""Every unit, spelling and refusal of `accelbench import`."""

import gzip
import re
from pathlib import Path

import pytest
from by_hand import measured, measurements_csv
from hypothesis import given
from hypothesis import strategies as st

from accelbench.analysis import sheets
from accelbench.analysis.importing import import_file
from accelbench.analysis.timings_csv import Timings
from accelbench.config import schema
from accelbench.host.errors import Fatal

pytestmark = pytest.mark.usefixtures("folder")
CONFIG = schema.from_values({"archived": False})
NAMES = {"platform": "a100", "suite": "gemm", "precision": "fp32"}
ROW = NAMES | {"m": 2, "n": 3, "k": 5, "time_ms": 7}
HEAD, LINE = ",".join(ROW), "a100,gemm,fp32,2,3,5,7"


def text_of(*rows, delimiter=","):
    """A cell of None leaves its column out."""
    names = [name for name, cell in rows[0].items() if cell is not None]
    lines = [[f'"{row[name]}"' for name in names] for row in rows]
    return "\n".join(map(delimiter.join, [names, *lines]))


def read(text, given=(), renamed=(), label=""):
    """The headers, records and notes."""
    Path("t.csv").write_text(text)
    timings = Timings(Path("t.csv"), CONFIG.catalogue, dict(given), dict(renamed))
    entries = timings.entries(label)
    return [header for header, _ in entries], [record for _, record in entries], timings.notes


def one(row, **options):
    (header,), (record,), _ = read(text_of(row), **options)
    return header | record


def times(*cells, delimiter=","):
    rows = [ROW | {"m": m, "time_ms": None, "time_s": cell} for m, cell in enumerate(cells, 1)]
    records = read(text_of(*rows, delimiter=delimiter))[1]
    return [record["time_s"] for record in sorted(records, key=lambda r: r["shape"]["m"])]


def test_a_row_becomes_an_unchecked_record():
    found = one(ROW | {"measured_at": "2020-01-02"})
    expected = NAMES | {"device": "a100", "run": "imported", "threads": None, "software": {}}
    expected |= {"timings": True, "checked": False, "status": "ok", "variant": "stock"}
    expected |= {"shape": {"m": 2, "n": 3, "k": 5}, "flops": 60, "bytes": 4 * (10 + 15 + 6)}
    expected |= {"time_s": 0.007, "samples": [[0.007]], "measured_at": "2020-01-02"}
    assert {name: found[name] for name in expected} == expected
    assert not found.keys() & {"time_low_s", "time_high_s", "label", "machine"}
    assert one(ROW | {"variant": "Tuned"})["variant"] == "tuned"
    assert read(f"{HEAD},empty\n{LINE},")[2] == []


@pytest.mark.parametrize(
    ("units", "seconds"),
    [
        ("s sec secs second seconds", 7),
        ("ms msec millis millisecond milliseconds MS", 7e-3),
        ("us µs μs usec micros microsecond microseconds", 7e-6),
        ("ns nsec nanos nanosecond nanoseconds", 7e-9),
    ],
)
def test_every_unit_in_a_columns_name_or_in_its_cells(units, seconds):
    for unit in units.split():
        columns = [f"time_{unit}", f"Time in {unit}", f"Latency [{unit}]"]
        for column in columns if unit == "s" else [*columns, unit]:
            assert one(ROW | {"time_ms": None, column: 7})["time_s"] == seconds, column
        for cell in (f"7{unit}", f"7. {unit}", f"0.7e1 {unit}"):
            assert one(ROW | {"time_ms": cell})["time_s"] == seconds, cell


def test_every_name_of_a_time():
    stems = "time latency runtime duration elapsed median median_time mean_time"
    for stem in stems.split():
        assert one(ROW | {"time_ms": None, f"{stem}_us": 7})["time_s"] == 7e-6
        assert one(ROW | {"time_ms": None, stem: "7 us"})["time_s"] == 7e-6
    assert one(ROW | {"s": 1})["time_s"] == 0.007  # that is a kernel's width


@pytest.mark.parametrize(
    ("cells", "delimiter", "seconds"),
    [
        (["1.234"], ",", [1.234]),
        (["1.234"], "\t", [1.234]),
        (["1.234", "0.5"], ";", [1.234, 0.5]),
        (["1.234", "0,5"], ";", [1234, 0.5]),
        (["1,234", "0,5"], ",", [1.234, 0.5]),
        (["1,234", "0.5"], "|", [1234, 0.5]),
        (["1,234 ms", "0,5 ms"], ";", [0.001234, 0.0005]),
        (["0,123"], ";", [0.123]),
        (["1234,567"], ";", [1234.567]),
        (["1,2345"], ";", [1.2345]),
        (["1.234,5"], ";", [1234.5]),
        (["1,234.5"], ";", [1234.5]),
        (["1 234,5", "1'234'567", "12"], ";", [1234.5, 1234567, 12]),
        (["12"], ";", [12]),
        (["1.23456789012", "2e-15", "9e14"], ",", [1.23456789012, 2e-15, 9e14]),
    ],
)
def test_decimal_marks_and_thousands(cells, delimiter, seconds):
    assert times(*cells, delimiter=delimiter) == seconds


@pytest.mark.parametrize(
    ("cells", "delimiter", "message"),
    [
        (["1,234", "5"], ",", "is ambiguous"),
        (["123,456 ms"], ",", "is ambiguous"),
        (["1.234"], ";", "is ambiguous"),
        (["0.5", "0,5"], ";", "line 3: the time '0,5' is ambiguous"),
        (["quick"], ",", "the time 'quick' is not a number"),
        (["7 min"], ",", "is not a number"),
        (["1 23"], ",", "is not a number"),
        (["1 2345"], ",", "is not a number"),
        ([""], ",", "no value in column 'time_s'"),
        *[([x], ",", "not a positive duration") for x in ("-1", "nan", "inf", "1e15", "1e-15")],
    ],
)
def test_a_time_that_is_in_doubt_is_refused(cells, delimiter, message):
    with pytest.raises(Fatal, match=message):
        times(*cells, delimiter=delimiter)


@pytest.mark.parametrize("words", ["failed, twice", "n.a."])
def test_a_failed_rows_words_do_not_decide_the_decimal_mark(words):
    failed = ROW | {"m": 9, "status": "crashed", "time_ms": words}
    records = read(text_of(ROW | {"status": "ok", "time_ms": "1.234"}, failed))[1]
    assert [record["time_s"] for record in records if "time_s" in record] == [0.001234]
    with pytest.raises(Fatal, match="ambiguous"):
        read(text_of(ROW | {"status": "ok", "time_ms": "1,234"}, failed))


@given(st.integers(1, 10**9), st.sampled_from([("s", 0), ("ms", 3), ("us", 6), ("ns", 9)]))
def test_a_number_reads_the_same_in_either_convention(hundredths, unit):
    english = f"{hundredths / 100:,.2f} {unit[0]}"
    german = english.translate(str.maketrans(".,", ",."))
    for cell in (english, german):
        found = sheets.seconds(cell, sheets.decimal_mark([cell], ";"), "")
        assert found == float(f"{hundredths}e-{2 + unit[1]}")


def test_an_interval_is_read_in_seconds_if_it_has_both_ends():
    found = one(ROW | {"time_low_s": 0.006, "time_high_s": 0.009})
    assert (found["time_low_s"], found["time_high_s"]) == (0.006, 0.009)
    assert "time_low_s" not in one(ROW | {"time_low_s": 0.006, "time_high_s": ""})


def test_an_interval_shares_its_decimal_mark_with_the_time_and_must_hold_it():
    found = one(ROW | {"time_low_s": "0,006", "time_high_s": "0,009"})
    assert (found["time_low_s"], found["time_high_s"]) == (0.006, 0.009)
    with pytest.raises(Fatal, match="the time lies outside its interval, 6 to 9 s"):
        one(ROW | {"time_low_s": 6, "time_high_s": 9})


GEMM = ROW | {"threads": 4, "batch": 6, "a_trans": "T", "b_trans": "yes"}
OTHER = NAMES | {"time_ms": 7}
BERT = OTHER | {"suite": "bert", "product": "scores", "sequence": 8, "heads": 2, "batch": 3}
CONV = OTHER | {"suite": "conv", "batch": 3, "in_channels": 4, "out_channels": 6, "groups": 2}
SIDES = {"in_h": 11, "in_w": 17, "kernel_h": 3, "kernel_w": 5, "stride_h": 2, "stride_w": 1}
SIDES |= {"pad_h": 0, "pad_w": 4, "dilation_h": 1, "dilation_w": 2}
PAIRS = {"in": "11x17", "kernel": "(3, 5)", "stride": "2,1", "pad": "[0, 4]", "dilation": "1×2"}
SPMM = OTHER | {"suite": "spmm", "matrix": "g", "implementation": "csr", "width": 8}
SPMM |= {"rows": 4, "cols": 5, "nnz": 6}
STREAM = OTHER | {"suite": "elementwise", "function": "relu", "n": 9}


@pytest.mark.parametrize(
    ("row", "flops"),
    [
        (GEMM, 6 * 60),
        (BERT, 2 * 3 * 2 * 8 * 8 * 64),
        (CONV | SIDES, 2 * 3 * 6 * (5 * 17) * (2 * 3 * 5)),
        (CONV | PAIRS, 2 * 3 * 6 * (5 * 17) * (2 * 3 * 5)),
        (OTHER | {"suite": "conv", "c": 1, "k": 1, "size": 4, "kernel": 3}, 2 * 4 * 9),
        (SPMM, 2 * 6 * 8),
    ],
)
def test_each_suites_columns_give_its_work(row, flops):
    assert one(row)["flops"] == flops


@pytest.mark.parametrize(
    ("row", "ours", "theirs"),
    [
        (GEMM, "platform", "device GPU accelerator hardware"),
        (GEMM, "suite", "benchmark"),
        (GEMM, "precision", "dtype data_type DataType"),
        (GEMM, "threads", "num_threads nthreads"),
        (GEMM, "batch", "b bs batch_size batchsize batch_count batches"),
        (GEMM, "a_trans", "transA trans_a transpose_a a_transposed a_transpose a_t"),
        (GEMM, "b_trans", "transB"),
        (BERT, "sequence", "seq seq_len sequence_length"),
        (BERT, "heads", "num_heads"),
        (CONV | SIDES, "batch", "n batch_size"),
        (CONV | SIDES, "in_channels", "c c_in cin ic in_channel input_channel input_channels"),
        (CONV | SIDES, "out_channels", "k c_out cout oc out_channel output_channels filters"),
        (CONV | SIDES, "groups", "group g num_groups"),
        (CONV | SIDES, "in_h", "h ih height input_h in_height input_height"),
        (CONV | SIDES, "in_w", "w iw width input_w in_width input_width"),
        (CONV | SIDES, "kernel_h", "r kh filter_h"),
        (CONV | SIDES, "kernel_w", "s kw filter_w"),
        (CONV | PAIRS, "in", "in_size input_size image_size size"),
        (CONV | PAIRS, "kernel", "kernel_size filter filter_size ksize"),
        (CONV | PAIRS, "stride", "strides"),
        (CONV | PAIRS, "pad", "padding pads"),
        (CONV | PAIRS, "dilation", "dilations dilation_rate"),
        (SPMM, "matrix", "name graph dataset"),
        (SPMM, "implementation", "format layout"),
        (SPMM, "width", "dense_width features"),
        (SPMM, "cols", "columns"),
        (SPMM, "nnz", "nonzeros"),
        (STREAM, "function", "op operator"),
        (STREAM, "n", "size elements numel"),
    ],
    ids=lambda value: value["suite"] if isinstance(value, dict) else value.split()[0],
)
def test_every_spelling_of_a_column(row, ours, theirs):
    for name in theirs.split():
        assert one(row | {ours: None, name: row[ours]}) == one(row), name


@pytest.mark.parametrize(
    ("row", "column", "ours", "theirs"),
    [
        (ROW, "suite", "gemm", "MatMul linear GEMM"),
        (CONV | PAIRS, "suite", "conv", "Conv2D"),
        (STREAM, "suite", "elementwise", "Element-wise"),
        (ROW, "precision", "fp16", "half torch.float16 f16 FP16"),
        (ROW, "precision", "bf16", "bfloat16"),
        (ROW, "precision", "fp32", "float single np.float32 f32"),
        (ROW, "precision", "fp64", "double float64 f64"),
        (ROW, "platform", "a100", "A100"),
        (ROW, "status", "", "ok OK success passed pass done"),
        (ROW, "a_trans", "T", "true 1 yes y"),
        (ROW, "a_trans", "", "N false f 0 no"),
        (ROW, "m", "1024", "1,024 1024.0 1'024"),
    ],
    ids=lambda value: value["suite"] if isinstance(value, dict) else value,
)
def test_every_spelling_of_a_value(row, column, ours, theirs):
    for value in theirs.split():
        assert one(row | {column: value}) == one(row | {column: ours}), value


@pytest.mark.parametrize(
    ("said", "status"),
    [("OOM", "out_of_memory"), ("Too slow", "too_slow"), ("incorrect", "crashed")],
)
def test_a_failed_row_gives_no_time(said, status):
    found = one(ROW | {"status": said})
    assert (found["status"], found["reason"]) == (status, f"the imported file says {said}")
    assert "time_s" not in found
    assert one(ROW | {"status": said, "reason": "see /var/me/a.log"})["reason"] == "see a.log"


def test_devices_threads_and_labels_make_sources():
    found = one(ROW | {"platform": "Tesla V100-PCIE-32GB", "threads": 4, "label": "b"}, label="a")
    assert (found["platform"], found["device"]) == ("v100", "Tesla V100-PCIE-32GB")
    assert (found["threads"], found["label"]) == (4, "a, b")
    found = one(ROW | {"platform": "Mine", "device": "chip"})
    assert (found["platform"], found["device"]) == ("Mine", "chip")
    row = ROW | {"device": "chip", "threads": 1, "label": "", "run": "a"}
    changes = [{"platform": "v100"}, {"device": "other"}, {"threads": 2}, {"label": "x"}]
    headers = read(text_of(row, row | {"run": "b"}, *(row | change for change in changes)))[0]
    assert len({(header["series"], header.get("label")) for header in headers}) == len(headers) == 5


OWN = OTHER | {"op": "matmul.Matmul", "shape": '{""m"":2,""n"":3,""k"":5}', "case": "mine"}
OWN |= {"implementation": "dense", "origin": "local", "series": "s", "run": "r", "machine": "x"}


def test_our_own_file_keeps_series_runs_and_machines_apart():
    changes = [{}, {"series": "t"}, {"run": "q"}, {"machine": "y"}]
    changes += [{"origin": "archived"}, {"origin": "published"}]
    headers, records, notes = read(text_of(*(OWN | change for change in changes)))
    assert sorted(header["run"] + header["machine"] for header in headers) == [
        "qx",
        "rx",
        "rx",
        "ry",
    ]
    assert {(record["case"], record["flops"]) for record in records} == {("mine", 60)}
    assert notes == ["Passed over 2 rows of runs that ship with accelbench."]
    assert one(ROW | {"origin": "published"})["time_s"] == 0.007
    assert one(OWN | {"case": "'=1+1"})["case"] == "=1+1"
    assert one(OWN | {"case": "'tis  so"})["case"] == "'tis so"


def test_an_external_programs_value_comes_back():
    row = OWN | {
        "suite": "external",
        "op": "external.External",
        "shape": '{""name"":""x"",""timeout_seconds"":9}',
    }
    found = one(row | {"time_ms": "", "value": 2.5, "unit": "GB/s", "higher_is_better": "True"})
    assert (found["value"], found["unit"], found["higher_is_better"]) == (2.5, "GB/s", True)


def test_set_and_column_say_what_a_file_means():
    theirs = {"M": 2, "N": 5, "K": 3, "Took": 7, "time_us": 1}
    renamed = {"n": "K", "K": "N", "Time (ms)": "took"}
    assert one(theirs, given=NAMES, renamed=renamed) == one(ROW)
    assert one(ROW | {"suite": ""}, given={"Suite": "gemm"}) == one(ROW, given={"suite": "gemm"})
    assert one(ROW | {"b": 9}, renamed={"threads": "b"})["flops"] == 60  # so it is no batch
    sizes = {"m": "2", "n": "3"}
    assert one({"a": 5, "z": 7}, given=NAMES | sizes, renamed={"k": "a", "ms": "z"}) == one(ROW)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (f"{HEAD}\n{LINE}", {"given": {"suit": "gemm"}}, "--set, --column: unknown column 'suit'"),
        (f"{HEAD}\n{LINE}", {"renamed": {"bach": "m"}}, "--set, --column: unknown column 'bach'"),
        (f"{HEAD}\n{LINE}", {"renamed": {"m": "mm"}}, "t.csv: unknown column 'mm'"),
        (f"{HEAD}\n{LINE}\n{LINE.replace('2,3', '4,3')}", {"given": {"m": "2"}}, "other values"),
        (f"{HEAD},time_us\n{LINE},1", {}, "exactly one time column"),
        (f"{HEAD},M\n{LINE},1", {}, "has the column 'm' twice"),
        (f"title\n\n{HEAD}\n{LINE}\n{LINE},1", {}, "line 5: more values"),
        (f"title\n{HEAD}\n{LINE}\n{'x' * 200_000}", {}, "line 4: field larger"),
        (f"{HEAD}\na100,gemm,fp32,2,3", {}, "line 2: no value in column 'k'"),
        ("\n" * 50 + f"{HEAD}\n{LINE}", {}, "no header row"),
        ("time_ms,what\n1,2", {}, "no header row"),
        (text_of(ROW | {"suite": "models"}), {}, "unknown suite 'models'"),
        (text_of(ROW | {"variant": "best"}), {}, "unknown variant 'best'"),
        (text_of(ROW | {"m": 0}), {}, "m is 0, but should be at least 1"),
        (text_of(ROW | {"a_trans": "maybe"}), {}, "unknown value of a_trans"),
        (text_of(OWN | {"shape": "{}"}), {}, "line 2: its shape cannot be read"),
        (text_of(CONV | PAIRS | {"groups": 4}), {}, "groups does not divide"),
        (text_of(CONV | PAIRS | {"kernel": "12x5"}), {}, "larger than the padded input"),
    ],
    ids=range(18),
)
def test_every_refusal(text, options, message):
    with pytest.raises(Fatal, match=re.escape(message)):
        read(text, **options)


def test_the_limit_on_rows(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    assert len(read(f"{HEAD}\n{LINE}\n{LINE}")[1]) == 1
    with pytest.raises(Fatal, match="limit of 2 rows"):
        read(f"{HEAD}\n{LINE}\n{LINE}\n{LINE}")


def test_two_known_names_make_a_header():
    assert one({"m": 2, "ms": 7}, given=NAMES | {"n": "3", "k": "5"}) == one(ROW)


def test_a_quoted_cell_may_follow_a_space():
    assert read(f'{HEAD}\na100, gemm, fp32, "1,024", 3, 5, 7')[1][0]["shape"]["m"] == 1024


def test_titles_repeated_headers_and_comments_are_passed_over():
    text = "m,n\n" + "\n" * 48 + f"{HEAD}\n{LINE}\n{HEAD.upper()}\n#{LINE}\n# a, b\n#,,,,,,\n"
    _, records, notes = read(text)
    assert (len(records), notes) == (1, ["Passed over as comments: line 53."])
    assert read(f"{HEAD}\n{LINE}\n{HEAD}\n")[1] == records


def test_the_notes_account_for_every_row_and_column():
    row = ROW | {"status": "ok", "Who": "me", "Lib": "a", "Seq": 1, "labels": "x", "": "x"}
    changes = [{}, {"Lib": "b"}, {}, {"m": 4, "Who": "you"}, {"m": 4, "Who": "you"}, {"m": 6}]
    changes.append({"m": 8, "status": "oom"})
    assert read(text_of(*(row | change for change in changes)))[2] == [
        "Ignored columns: Who, Lib, Seq, labels and one without a name.",
        "5 rows repeat a case, and give 2 medians.",
        "Merged rows differ in Lib. To keep them apart, use --column label=THEIRS.",
        "1 row with a status other than ok gave no timing.",
    ]


def imported(text, name="t.csv", **options):
    Path(name).write_text(text)
    return import_file(Path(name), CONFIG, **options)


def test_an_import_says_what_it_added_and_what_it_pools():
    import_file(measured("a100", "gemm", {"fp32": [1]}).rename("j.jsonl"), CONFIG)
    first = imported(text_of(ROW, ROW | {"m": 4}, ROW | {"platform": "v100"}))
    file = re.fullmatch(r"Imported 3 cases for \w+100, \w+100, as (\S+)\.", first.split("\n")[0])[1]
    assert "pooled" not in first + imported(text_of(ROW), label="apart")
    assert "pooled" not in imported(text_of(ROW | {"platform": "h100"}, ROW | {"m": 8}))
    again = imported(text_of(ROW | {"time_ms": 9}, ROW | {"m": 4}, ROW | {"m": 6}))
    assert f"{file} has 2 of these cases too" in again and again.count("pooled") == 1
    table = measurements_csv().query("platform == 'a100' and case == 'm=2 n=3 k=5'")
    assert dict(zip(table["label"], table["time_s"])) == {"": 0.008, "apart": 0.007}


@pytest.mark.parametrize("name", ["j.jsonl", "j.jsonl.gz", "j.txt"])
def test_a_journal_is_known_by_its_name_or_its_first_character(name):
    files = [measured(platform, "gemm", {"fp32": [1, 2]}) for platform in ("v100", "a100")]
    content = b"".join(file.rename("moved").read_bytes() for file in files)
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    for option in ("given", "renamed"):
        with pytest.raises(Fatal, match="is a journal"):
            import_file(Path(name), CONFIG, **{option: {"m": "2"}})
    assert "Imported 4 cases for v100, a100" in import_file(Path(name), CONFIG, label="lab")
    table = measurements_csv()
    assert set(zip(table["origin"], table["label"], table["checked"])) == {
        ("imported", "lab", True)
    }
    assert sorted(table["platform"]) == ["a100", "a100", "v100", "v100"]


def test_an_import_passes_its_options_on():
    imported("m,n,depth,ms\n2,3,5,7", given=NAMES, renamed={"k": "depth"}, label="mine")
    (row,) = measurements_csv().itertuples()
    assert (row.platform, row.label, row.flops, row.time_s) == ("a100", "mine", 60, 0.007)


def test_a_file_without_measurements_is_refused():
    with pytest.raises(Fatal, match="there is no file"):
        import_file(Path("none.csv"), CONFIG)
    with pytest.raises(Fatal, match=r"holds no measurements\. Passed over as comments"):
        imported(f"{HEAD}\n#{LINE}")
    with pytest.raises(Fatal, match="holds no measurements"):
        import_file(measured("a100", "gemm", {}), CONFIG)
    assert not Path("journal/imported").exists()
