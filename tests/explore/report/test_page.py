import pyarrow.parquet as pq
import pytest

import vine_ray
from tests.explore.report.pages import corpus, noisy_output, readings, texts
from tests.helpers import HEADER
from tests.sample import synthetic_corpus
from vine_ray.explore.report import contents

PARSEME = "VID LVC.full LVC.cause IRV VPC.full VPC.semi IAV MVC NID AdjID"
PARSEME += " AdvID AdpID ConjID DetID IntjID PronID"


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
    assert (
        "precision 100.0 (1 of 1), recall 50.0 (1 of 2)"
        in page.locator("#at-threshold").text_content()
    )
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
    sentence = markup, ("<i>VID</i>", [1, 3], None)
    source = corpus(tmp_path / "a.parquet", sentence, **{"<i>genre": ["<u>news</u>"]})
    page = report(source, "--gold", source, "--by", "<i>genre", "--title", "<u>mine</u>")
    page.locator(".show-tree").click()
    assert texts(page, ".text") == [markup]
    assert (texts(page, "h1"), texts(page, ".mwe b")) == (["<u>mine</u>"], ["<i>VID</i>"])
    assert page.locator("img, i, u, .text b").count() == 0


def test_a_large_corpus_makes_a_small_page(report, tmp_path):
    large = tmp_path / "large.cupt"
    large.write_bytes(synthetic_corpus(2000, 1) * 20)
    page = report(large)
    mwes = sum(map(len, vine_ray.read(large)["mwes"].to_pylist()))
    assert texts(page, "#mwe-count") == [f"{mwes:,}"]
    assert texts(page, "#shown")[0].startswith("1,000 sentences with 1,0")
    assert (tmp_path / "report.html").stat().st_size < 600_000
    page.locator("#more-sentences").click()
    assert page.locator(".sentence").count() == 100


def test_a_huge_sentence_is_cut_round_its_mwe(report, tmp_path):
    text = " ".join(f"w{n}" for n in range(1, 5001))
    page = report(corpus(tmp_path / "a.parquet", (text, ("VID", [3000, 3002], 0.5))))
    page.locator(".show-tree").click()
    assert texts(page, "mark") == ["w3000", "w3002"]
    assert page.locator(".tree .form").count() == 120


def test_a_corpus_with_no_mwes(report, tmp_path):
    source = corpus(tmp_path / "a.parquet", ("nothing here",))
    assert texts(report(source, "--gold", source), "#shown") == ["0 sentences with 0 MWEs"]


@pytest.fixture
def noisy(tmp_path):
    gold, table = noisy_output(tmp_path, 120)
    pq.write_table(table, tmp_path / "noisy.parquet")
    return tmp_path / "noisy.parquet", gold


def test_sentences_are_shown_as_written_with_the_end_of_their_id(report, tmp_path):
    lines = ["1 Ça * _", "2 va 1:VID _", "3-4 au * _", "3 à 1 _", "4 le * _", "5 pire 1 _"]
    lines += ["6-7 don't * SpaceAfter=No", "6 do 2:NID _", "7 n't * _", "8 . * _"]
    rows = (line.split() for line in lines)
    text = "".join(
        "\t".join([n, form, *"_______", misc, mwe]) + "\n" for n, form, mwe, misc in rows
    )
    name = "http://example.org/" + "a-long-path/" * 15 + "sentence-17"
    (tmp_path / "a.cupt").write_text(f"{HEADER}# sent_id = {name}\n{text}\n")
    page = report(tmp_path / "a.cupt")
    assert texts(page, ".text") == ["Ça va au pire don't."]
    assert texts(page, "mark") == ["va au pire", "do"]
    assert texts(page, ".place") == [name]
    frame, whole = (page.locator(each).bounding_box() for each in (".place", ".place bdi"))
    assert whole["x"] < frame["x"]
    assert whole["x"] + whole["width"] == pytest.approx(frame["x"] + frame["width"], abs=1)
    page.locator(".show-tree").click()
    assert texts(page, ".tree .form")[2:5] == ["à", "le", "pire"]


def test_counts_follow_the_filters_beyond_the_sample(report, noisy):
    page = report(noisy[0], "--sentences", 5)
    for address, options in {
        "": {},
        "probability=0.62": {"min_probability": 0.62},
        "probability=0.3&category=IRV&category=VID": {
            "min_probability": 0.3,
            "categories": "IRV,VID",
        },
    }.items():
        counts = vine_ray.count_types(noisy[0], **options)["frequency"].to_pylist()
        [[figures, listed]] = readings(page, [address], "#mwe-count, #type-count", "#types .count")
        assert list(map(int, figures)) == [sum(counts), len(counts)]
        assert list(map(int, listed)) == counts[:15]
    types = vine_ray.count_types(noisy[0]).to_pylist()
    [[names]] = readings(page, ["category=VID"], "#types bdi")
    assert sorted(names) == sorted(row["citation"] for row in types if row["category"] == "VID")


def test_totals_stay_exact_when_the_page_cannot_hold_every_type(report, noisy, monkeypatch):
    monkeypatch.setattr(contents, "MAX_CELLS", 20)
    page = report(noisy[0], "--sentences", 30)
    assert page.locator("#probability").get_attribute("step") == "0.1"
    assert "frequent types one by one" in page.content()
    for least in (0, 0.1, 0.7):
        counts = vine_ray.count_types(noisy[0], min_probability=least)["frequency"].to_pylist()
        [[[mwes, types]]] = readings(page, [f"probability={least}"], "#mwe-count, #type-count")
        assert int(mwes) == sum(counts)
        assert types.startswith("≥") if least else int(types) == len(counts)
    assert readings(page, ["words=take"], "#mwe-count")[0][0][0].startswith("≥")


def test_output_with_no_sentences_is_still_counted(report, noisy, cli, tmp_path):
    rows = tmp_path / "rows.parquet"
    cli("convert", noisy[0], "--format", "mwes", "--out", rows, "--no-ray")
    page = report(rows)
    page.locator("#query").fill("take")
    assert texts(page, "#mwe-count") == [str(len(vine_ray.search("take", rows)))] != ["0"]
    assert "without their sentences" in page.content()


def test_filters_survive_a_reload_and_are_cleared_at_once(report, noisy):
    page = report(noisy[0], "--gold", noisy[1])
    everything = texts(page, "main")
    page.locator("#categories button", has_text="LVC.full").click()
    page.locator("#verdict").select_option("missed")
    page.locator("#probability").fill("0.8")
    page.locator("#query").fill("take")
    page.locator("#types button").first.click()
    chosen = texts(page, "header, form, main")
    assert texts(page, ".verdict") and texts(page, "main") != everything
    page.reload()
    assert texts(page, "header, form, main") == chosen
    controls = [page.locator(f"#{name}") for name in ("query", "verdict", "probability")]
    assert [control.input_value() for control in controls] == ["take", "missed", "0.8"]
    page.locator("#clear").click()
    assert [control.input_value() for control in controls] == ["", "", "0"]
    assert texts(page, "main") == everything and page.url.endswith("#")
    stale = "category=Gone&show=x&probability=x&type=VID:gone&group=1"
    assert readings(page, [stale], "main") == [[everything]]


def test_by_keyboard_the_types_come_before_the_sentences(report, noisy):
    page, stops = report(noisy[0], "--gold", noisy[1]), 0
    while not page.locator("#types :focus").count():
        page.keyboard.press("Tab")
        assert (stops := stops + 1) <= 8
    second = texts(page, "#types bdi")[1]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    assert texts(page, "#types :focus[aria-pressed=true] bdi") == [second]
    assert set(texts(page, ".mwe bdi")) == {second}
    page.keyboard.press("Tab")
    assert not page.locator("#types :focus").count()
    page.locator("#skip").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(".sentence:first-child .tree").count() == 1


def test_on_a_phone_every_panel_is_on_the_first_screen(report, noisy):
    page = report(noisy[0], "--gold", noisy[1], "--by", "doc_id")
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    titles = page.locator("h2").all()
    assert len(titles) == 5 and all(title.bounding_box()["y"] < 700 for title in titles)
    for summary in page.locator("summary").all():
        summary.click()
    page.locator(".show-tree").first.click()
    assert page.locator("#curve svg").is_visible() and page.locator("#types").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_a_category_has_the_same_colour_in_every_report(report, tmp_path):
    def colours(names):
        page = report(corpus(tmp_path / "a.parquet", *(("a b", (n, [1, 2], 1)) for n in names)))
        script = "nodes => nodes.map((n) => [n.firstChild.textContent, getComputedStyle(n).color])"
        return dict(page.locator("#categories button").evaluate_all(script))

    many = colours([*PARSEME.split(), "legal", "medical", "Phrase1", "Phrase2"])
    assert len(set(many.values())) == 20
    assert colours(["medical", "medical", "NID"]) == {n: many[n] for n in ("medical", "NID")}


def test_python_makes_the_same_page_of_files_and_of_tables(report, browser, noisy, tmp_path):
    shown = texts(report(noisy[0], "--gold", noisy[1]), "main")
    vine_ray.report(noisy[0], tmp_path / "mine.html", gold=noisy[1])
    assert (tmp_path / "mine.html").read_bytes() == (tmp_path / "report.html").read_bytes()
    output, gold = map(vine_ray.read, noisy)
    notebook = browser.new_page()
    notebook.set_content(vine_ray.report(output, gold=gold)._repr_html_())
    frame = notebook.frame_locator("iframe")
    frame.locator(".sentence").first.wait_for()
    assert texts(frame, "main") == shown
    frame.locator("#query").fill("nothing")
    assert texts(frame, "#mwe-count") == ["0"]
    notebook.close()
    assert vine_ray.report(output).html == vine_ray.report(output.to_batches()[0]).html
    with pytest.raises(vine_ray.UserError, match="files or of a table, not int"):
        vine_ray.report(7)
