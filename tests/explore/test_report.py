import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.sample import synthetic_corpus
from vine_ray.table.schema import SCHEMA

playwright = pytest.importorskip("playwright.sync_api")

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        launched = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        yield launched
        launched.close()


@pytest.fixture
def report(browser, cli, tmp_path):
    """Writes a report and opens it. It may request nothing, and log no error."""
    page, file, problems = browser.new_page(), tmp_path / "report.html", []

    def guard(route):
        if route.request.url == file.as_uri():
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    page.route("**/*", guard)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda message: problems.append(message.text))

    def open_report(*arguments):
        cli("report", *arguments, "--out", file)
        page.goto(file.as_uri())
        return page

    yield open_report
    page.close()
    assert problems == []


def corpus(path, *sentences):
    """Each sentence is its text, then MWEs as (category, words, probability)."""
    forms = [text.split(" ") for text, *_ in sentences]
    columns = {
        "form": forms,
        "head": [list(range(len(words))) for words in forms],
        "deprel": [["root", *["dep"] * (len(words) - 1)] for words in forms],
        "mwes": pa.array([mwes for _, *mwes in sentences], SCHEMA.field("mwes").type),
    }
    pq.write_table(pa.table(columns), path)
    return path


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_marks_gaps_trees_and_filters(report, tmp_path):
    shared_verb = ("LVC.full", [1, 3], 0.9), ("LVC.full", [1, 6], 0.4)
    sentences = ("take a walk and a shower", *shared_verb), ("give up", ("VPC", [1, 2], 0.7))
    page = report(corpus(tmp_path / "a.parquet", *sentences, ("no expression",)))
    assert texts(page, ".text") == ["take a walk and a shower", "give up"]
    assert texts(page, "mark") == ["take", "walk", "shower", "give up"]
    assert page.locator(".tree").count() == 0
    page.locator(".show-tree").first.click()
    assert texts(page, ".tree .relation") == ["root", *["dep"] * 5]

    page.locator("#probability").fill("0.7")
    assert texts(page, "mark") == ["take", "walk", "give up"]
    assert "".join(texts(page, ".gap")) == " a "
    gap = page.locator(".gap").first
    assert gap.evaluate("node => getComputedStyle(node).borderBottomStyle") == "dotted"
    page.locator("#categories button", has_text="VPC").click()
    assert (texts(page, ".text"), texts(page, "#types bdi")) == (["give up"], ["give up"])
    page.locator("#categories button", has_text="VPC").click()
    page.locator("#types button", has_text="take walk").click()
    assert texts(page, "mark") == ["take", "walk"]
    page.locator("#clear-type").click()
    page.locator("#query").fill("GIVE")
    assert texts(page, ".text") == ["give up"]


def test_gold_adds_scores_a_curve_and_mistakes(report, tmp_path):
    def mwe(probability):
        return "VID", [1, 2], probability

    gold = corpus(tmp_path / "g.parquet", ("a b", mwe(1)), ("c d", mwe(1)), ("e f",), ("g h",))
    found = corpus(tmp_path / "p.parquet", ("a b", mwe(0.8)), ("c d",), ("e f", mwe(0.3)), ("g h",))
    page = report(found, "--gold", gold)
    assert texts(page, "#f1") == ["50.0"]
    assert texts(page, ".verdict") == ["correct", "missed", "spurious"]
    assert page.locator("#curve polyline").get_attribute("points").count(",") == 2
    page.locator("#probability").fill("0.5")
    assert "precision 100.0, recall 50.0" in page.locator("#at-threshold").text_content()
    page.locator("#verdict").select_option("missed")
    assert texts(page, ".text") == ["c d"]
    page.locator("#probability").fill("0.9")
    assert texts(page, ".text") == ["a b", "c d"]
    assert texts(report(found, "--gold", gold, "--sentences", 2), ".text") == ["c d", "e f"]


def test_right_to_left(report, tmp_path):
    hebrew = "Dana קיבלה אתמול החלטה חשובה"
    page = report(corpus(tmp_path / "he.parquet", (hebrew, ("LVC.full", [2, 4], 0.9))))
    page.locator(".show-tree").click()
    assert texts(page, ".text") == [hebrew]
    for selector in ("mark", ".tree .form"):
        lefts = [node.bounding_box()["x"] for node in page.locator(selector).all()]
        assert len(lefts) > 1 and lefts == sorted(lefts, reverse=True)


def test_corpus_text_stays_text(report, tmp_path):
    markup = "</script><b>bold</b> <!-- <img/src=picture.png> {{7*7}} &amp;"
    source = corpus(tmp_path / "a.parquet", (markup, ("<i>VID</i>", [1, 3], None)))
    page = report(source, "--gold", source, "--title", "<u>mine</u>")
    page.locator(".show-tree").click()
    assert texts(page, ".text") == [markup]
    assert (texts(page, "h1"), texts(page, ".mwe b")) == (["<u>mine</u>"], ["<i>VID</i>"])
    assert page.locator("img, i, u, .text b").count() == 0


def test_a_large_corpus_makes_a_small_page(report, tmp_path):
    large = tmp_path / "large.cupt"
    large.write_bytes(synthetic_corpus(2000, 1) * 20)
    page = report(large)
    mwes = sum(map(len, vine_ray.read(large)["mwes"].to_pylist()))
    assert (texts(page, "#mwe-count"), texts(page, "#shown")) == ([f"{mwes:,}"], ["1,000 of 1,000"])
    assert (tmp_path / "report.html").stat().st_size < 600_000
    page.locator("#more").click()
    assert page.locator(".sentence").count() == 100


def test_a_huge_sentence_is_cut_round_its_mwe(report, tmp_path):
    text = " ".join(f"w{n}" for n in range(1, 5001))
    page = report(corpus(tmp_path / "a.parquet", (text, ("VID", [3000, 3002], 0.5))))
    page.locator(".show-tree").click()
    assert texts(page, "mark") == ["w3000", "w3002"]
    assert page.locator(".tree .form").count() == 120


def test_a_corpus_with_no_mwes(report, tmp_path):
    source = corpus(tmp_path / "a.parquet", ("nothing here",))
    assert texts(report(source, "--gold", source), "#shown") == ["0 of 0"]
