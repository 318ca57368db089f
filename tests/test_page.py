"""report.html in a real browser without a network, on a phone's width and a laptop's."""

import itertools
import os
import re
import shutil

import pandas as pd
import pytest
from helpers import needs, wait_for
from made_up import DEVICES, NAMES, analyse, as_published, evidence_of, write_journal
from PIL import Image
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from accelbench.analysis.importing import import_file
from accelbench.config import schema
from accelbench.render.page.write import write
from accelbench.render.tables.write import write_all
from accelbench.worker.records.outcomes import STATUSES

FLAGS = (
    "headless",
    "disable-gpu",
    "disable-quic",
    "no-first-run",
    "disable-background-networking",
    "disable-component-update",
    "disable-sync",
    "host-resolver-rules=MAP * ~NOTFOUND",
)


def varied(folder):
    """Every verdict, status and origin."""
    statuses = itertools.cycle([1.0] * 6 + list(STATUSES[1:]))
    write_journal(folder, "v100", suites="gemm spmm", spmm={"widths": [8]})
    write_journal(folder, "a100", lambda *args: as_published(*args) / 4, suites="gemm")
    write_journal(folder, "sn10", suites="gemm", thin=3)
    write_journal(folder, "gc200", suites="gemm")
    few = {"devices": DEVICES, "thin": 30, "variants": "stock tuned"}
    write_journal(folder, NAMES[1], lambda *_: next(statuses), **few)
    write_journal(folder, NAMES[2], suites="gemm", devices=DEVICES, gemm={"sizes": [128, 1280]})
    (folder / "t.csv").write_text("platform,suite,precision,m,n,k,time_ms\nt4,gemm,fp16,9,9,9,1\n")
    import_file(folder / "t.csv", schema.from_values({}), label="A. Lovelace")


def large(folder):
    for platform in ("v100", "a100", "h100", "h200", "nvidia", "amd"):
        write_journal(folder, platform, noise=0.1)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    built = {}

    def report(fill):
        if fill not in built:
            folder = tmp_path_factory.mktemp("page")
            with pytest.MonkeyPatch.context() as patch:
                patch.chdir(folder)
                fill(folder)
                results, verdicts = analyse(devices=DEVICES)
            judged = evidence_of(results, devices=DEVICES), list(verdicts.values())
            tables = write_all(*judged, folder / "tables")
            write(*judged, tables, folder / "report.html")
            built[fill] = (folder / "report.html").as_uri()
        return built[fill]

    return report


@pytest.fixture(scope="module")
def browser():
    needs("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*FLAGS, *["no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        driver.set_network_conditions(offline=True, latency=0, throughput=0)
        yield driver


class Page:
    def __init__(self, browser, address, width, downloads):
        self.browser, self.width, self.downloads = browser, width, downloads
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        browser.execute_cdp_cmd(
            "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)}
        )
        browser.get("about:blank")
        browser.get(address)

    def js(self, expression, *args):
        return self.browser.execute_script(f"return {expression}", *args)

    def each(self, selector, expression="e.textContent"):
        return self.js(
            f"[...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def text(self, selector):
        return " ".join(" ".join(self.each(selector)).split())

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def find(self, name):
        return self.browser.find_element(By.ID, name)

    def choose(self, name, text):
        Select(self.find(name)).select_by_visible_text(text)

    def choice(self, name):
        return Select(self.find(name)).first_selected_option.text

    def count(self, words=None):
        if words is not None:
            self.find("cases.words").send_keys(Keys.CONTROL, "a", Keys.NULL, words or Keys.DELETE)
        found = re.search(r"of ([\d,]+)", self.text("#count"))
        return int(found[1].replace(",", "")) if found else 0

    def colours(self):
        named = "document.getElementById('plot').data.filter(t => t.name)"
        return dict(self.js(f"{named}.map(t => [t.name, t.line.color])"))

    def saved(self, button, pattern):
        self.find(button).click()
        wait_for(lambda: list(self.downloads.glob(pattern)))
        return next(self.downloads.glob(pattern))

    def assert_tidy(self):
        assert self.js("document.documentElement.scrollWidth") <= self.width
        for axis, (start, end) in {"x": ("left", "right"), "y": ("top", "bottom")}.items():
            ticks = sorted(self.boxes(f".{axis}tick text"), key=lambda box: box[start])
            assert all(a[end] < b[start] for a, b in itertools.pairwise(ticks))
            assert ticks or not self.each("#plot")
        assert self.js("performance.getEntriesByType('resource').length") == 0
        assert not [line for line in self.browser.get_log("browser") if line["level"] == "SEVERE"]


@pytest.fixture(params=[390, 1280])
def opened(request, browser, reports, tmp_path):
    return lambda fill: Page(browser, reports(fill), request.param, tmp_path)


def test_the_top_says_what_ran_on_what_and_which_is_fastest(opened):
    page = opened(varied)
    assert "the GC200" in page.text("#answer") and "is the fastest at GEMM" in page.text("#answer")
    platforms = page.text("#platforms")
    assert "made-up v100; 1 CPU thread; PyTorch 1.12.1" in platforms and "GEMM, SpMM" in platforms
    assert "Imported from A. Lovelace" in platforms and NAMES[1] in platforms
    assert all(word in page.text("#words") for word in ("IPU", "RDU", "Stock", "cell"))
    assert page.boxes("#answer")[0]["top"] < 800 and page.boxes("#words")[0]["top"] < 2 * 800
    assert len(set(page.each("#claims [data-verdict]", "e.dataset.verdict"))) == 4
    assert not page.each("#platforms b, td b")
    page.assert_tidy()


def test_the_selection_survives_back_reload_and_a_link(opened):
    page = opened(varied)
    page.choose("plot.suite", "SpMM (TFLOP/s)")
    page.choose("plot.platform", "V100")
    page.choose("cases.suite", "GEMM")
    count = page.count("m=256")

    def as_chosen():
        assert page.each("#legend li") == [
            f"{mark} V100 FP32 {path} stock" for mark, path in zip("■◆▲", ("CSR", "COO", "PyG"))
        ]
        assert (page.choice("plot.suite"), page.choice("cases.suite")) == ("SpMM (TFLOP/s)", "GEMM")
        assert page.count() == count > 0

    as_chosen()
    link = page.browser.current_url
    page.browser.refresh()
    as_chosen()
    page.browser.get("about:blank")
    page.browser.back()
    as_chosen()
    for _ in range(3):
        page.browser.back()
    wait_for(lambda: page.choice("plot.platform") == "All")
    assert NAMES[1] in page.text("#legend") and page.count() > count
    page.browser.get("about:blank")
    page.browser.get(link)
    as_chosen()
    rows = pd.read_csv(page.saved("download", "accelbench-cases.csv"))
    assert len(rows) == count and set(rows["case"]) == {"m=256 n=256 k=256"}
    assert rows.query("platform == 'V100' and precision == 'fp32'")["tflops"].tolist() == [1]
    page.assert_tidy()


def test_a_point_gives_its_time_and_interval(opened):
    page = opened(varied)
    page.choose("plot.platform", "V100")
    assert page.boxes("#plot .nsewdrag")[0]["width"] > 0.7 * page.width - 10
    page.js("document.getElementById('plot').scrollIntoView()")
    point = page.browser.find_element(By.CSS_SELECTOR, "#plot .point")
    ActionChains(page.browser).move_to_element(point).click().perform()
    said = "V100 FP32 stock, m=256 n=256 k=256: 0.0336 ms (95% interval: 0.0332 to 0.0339 ms)"
    wait_for(lambda: said in page.text("#point"), 5)
    assert page.boxes("#point")[0]["right"] <= page.width
    page.find("plot").send_keys(Keys.ARROW_RIGHT, Keys.ARROW_RIGHT)
    assert "m=384" in page.text("#point")
    page.js("document.getElementById('table3_gemm').parentNode.scrollLeft = 5000")
    assert 0 <= page.boxes("#table3_gemm td")[0]["left"] < 60
    page.assert_tidy()


def test_every_case_is_sorted_and_filtered_exactly(opened):
    page = opened(varied)
    if page.width == 1280:
        assert max(box["right"] for box in page.boxes("#cases th")) <= 1280
    for order in (False, True):
        page.browser.find_element(By.XPATH, "//button[.='Time, ms']").click()
        times = page.each("#cases tbody td:nth-child(2)")
        assert all(re.fullmatch(r"[\d,.]+", text) for text in times)
        values = [float(text.replace(",", "")) for text in times]
        assert values == sorted(values, reverse=order) and values[0] != values[-1]
    everything = page.count()
    for word, title in (("Conv2D", "Conv2D"), ("element-wise", "Element-wise")):
        typed = page.count(word)
        page.count("")
        page.choose("cases.suite", title)
        assert page.count() == typed > 0
        page.choose("cases.suite", "All")
    assert page.count("local") == everything - 1
    assert page.count("m=128") == 3 and "m=1280" not in page.text("#cases")
    links = page.browser.find_elements(By.CSS_SELECTOR, "#platforms a")
    failures = [link for link in links if "timed" not in link.text]
    assert len({link.text.split(" ", 1)[1] for link in failures}) == len(STATUSES) - 1
    total = 0
    for link in failures:
        link.click()
        assert page.count() == int(link.text.split()[0]) and page.boxes("#all")[0]["top"] < 800
        total += page.count()
    page.choose("cases.platform", "All")
    page.choose("cases.status", "Any failure")
    assert page.count() == total
    page.find("next").click()
    assert page.text("#count").startswith("51 to 100")
    page.choose("cases.status", "All")
    page.choose("cases.platform", NAMES[2])
    assert set(pd.read_csv(page.saved("download", "*.csv"))["platform"]) == {"'=1+1"}


def test_nothing_changes_unasked(opened):
    page = opened(varied)
    page.choose("plot.precision", "All")
    before = page.colours()
    page.choose("plot.platform", "A100")
    assert page.colours().items() < before.items() and len(set(page.colours().values())) == 3
    page.choose("plot.precision", "FP64")
    for _ in range(4):  # through suites that the A100 lacks
        page.find("plot.suite").send_keys(Keys.ARROW_DOWN)
    assert page.choice("plot.suite") == "Element-wise (GB/s)" and "No case" in page.text("#point")
    assert (page.choice("plot.precision"), page.choice("plot.platform")) == ("FP64", "A100")
    page.choose("plot.platform", "All")
    page.choose("plot.precision", "All")
    page.choose("plot.suite", "SpMM (TFLOP/s)")
    with Image.open(page.saved("picture", "accelbench-spmm.png")) as picture:
        assert picture.height >= 20 * len(page.each("#legend li")) + 100
    page.assert_tidy()


def test_an_empty_report(opened):
    page = opened(lambda folder: None)
    assert "no timings to compare" in page.text("#answer") and page.count() == 0
    page.browser.find_element(By.LINK_TEXT, "Every case").click()
    page.browser.refresh()
    assert page.count("gemm") == 0
    page.browser.back()
    page.assert_tidy()


def test_eighty_thousand_cases(browser, reports, tmp_path):
    page = Page(browser, reports(large), 1280, tmp_path)
    assert page.count() == 83_574
    page.choose("plot.suite", "SpMM (TFLOP/s)")
    page.browser.refresh()
    bars = "document.getElementById('plot').data.filter(t => !t.name).flatMap(t => t.y).length / 3"
    assert page.js(bars) == 6 * 3300
    page.js("document.getElementById('plot').scrollIntoView()")
    page.find("plot").send_keys(Keys.ARROW_RIGHT)
    assert "95% interval" in page.text("#point")
    assert page.count("a100 width=8 csr") == 300
    page.browser.back()
    wait_for(lambda: page.count() == 83_574)
    page.assert_tidy()
    Page(browser, reports(large), 390, tmp_path).assert_tidy()
