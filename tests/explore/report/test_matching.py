"""The word filter matches what `search` does."""

import random
from urllib.parse import urlencode

import vine_ray
from tests.explore.report.pages import corpus, readings, texts
from tests.helpers import HEADER

SENTENCES = [
    "Il/il/1:VID s’/se/1 agit/agir/1 d'/de art/art",
    "Une/un DÉCISION/décision/1:LVC.full fut/être prise/prendre/1",
    "Elle/il prend/prendre/1:LVC.full une/un décision/décision/1",
    "Je/il me/me/1:IRV souviens/souvenir/1 de/de toi/toi",
    "Il/il se/se/1:IRV souvient/souvenir/1",
    "Elle/il a/avoir/1:VID droit/droit/1 =au à/à/1 le/le pire/pire",
    "They/they =don't do/do n't/not take/take/1:VID part/part/1",
    "Er/er sieht/sehen/1:VPC.full gut/gut aus/aus/1",
    "Das/das wird/werden aussehen/aussehen/1:VPC.full",
    "Fuß/Fuß/1:VID fassen/fassen/1",
    "a/a well/well/1:AdjID -/-/1 known/know/1 of\ufb01ce/office/2:NID cœur/cœur/2",
    "ΟΔΟΣ/οδός/1:NID İstanbul/İstanbul/1 שָׁלוֹם/שלום/1",
]
QUERIES = """s'agit|s’agit|sagit|il s'agit d'art|art|decision|Décision prendre|prendre une décision
|prendre (une) décision|prise|se souvenir|se souvenir de|me souviens|se|au|droit au pire|a|à à
|don't|dont|do not|part take|don't take part|take take|aussehen|sieht … aus|aus...sieht|FUSS
|fuss fassen|well-known|wellknown|-|office
|coeur|co\u00adeur|οδος|istanbul|שלום|(|'|constructor|gut aussehen"""


def cupt(sentences):
    """Words are `form/lemma/code`, and `=token` is a multiword token of the next two."""
    lines = [HEADER.strip()]
    for number, sentence in enumerate(sentences):
        lines.append(f"# sent_id = s{number}")
        word = 1
        for item in sentence.split():
            if item.startswith("="):
                lines.append("\t".join([f"{word}-{word + 1}", item[1:], *"________*"]))
                continue
            form, lemma, code = f"{item}/*".split("/")[:3]
            tag = "DET" if lemma == "un" else "X"
            lines.append(f"{word}\t{form}\t{lemma}\t{tag}\t_\t_\t{word - 1}\tdep\t_\t_\t{code}")
            word += 1
        lines.append("")
    return "\n".join(lines) + "\n"


def check_against_search(page, path, queries):
    table, found = vine_ray.read(path), 0
    addresses = [urlencode({"words": query}) for query in queries]
    for query, [[count], shown] in zip(
        queries, readings(page, addresses, "#mwe-count", ".place"), strict=True
    ):
        hits = vine_ray.search(query, table)["sent_id"].to_pylist()
        assert int(count) == len(hits), query
        first = list(dict.fromkeys(hits))[:50]
        assert shown[: len(first)] == first, query
        found += bool(hits)
    assert found > len(queries) / 2


def test_phrases_as_people_type_them(report, tmp_path):
    (path := tmp_path / "a.cupt").write_text(cupt(SENTENCES))
    page, queries = report(path), QUERIES.replace("\n", "").split("|")
    check_against_search(page, path, queries)
    for query in ("art", "don't", "au pire", "de toi", "une fut", "gut", "ar"):
        hits = vine_ray.search(query, path, unmarked=True)["sent_id"].to_pylist()
        [[shown]] = readings(page, [urlencode({"words": query})], ".place")
        assert sorted(shown) == sorted(set(hits)), query


def test_phrases_from_a_french_corpus(report, shared):
    path, dice = shared / "data/sequoia/dev.cupt.gz", random.Random(0)
    rows = [row for row in vine_ray.read(path).to_pylist() if row["mwes"]]
    queries = dice.sample(vine_ray.count_types(path)["citation"].to_pylist(), 15)
    for row in dice.sample(rows, 30):
        words = row["mwes"][0]["words"]
        stretch = row[dice.choice(["form", "lemma"])][
            words[0] - 1 : words[-1] + dice.randint(-1, 1)
        ]
        queries.append(" ".join(stretch[:8] or ["se"]).replace("' ", "'"))
    check_against_search(report(path), path, queries)


def test_the_match_is_shown(report, tmp_path):
    sentences = [("art takes time", ("VID", [2, 3], 1)), ("take part in art", ("VID", [1, 2], 1))]
    page = report(corpus(tmp_path / "a.parquet", *sentences, ("fine art", ("NID", [1, 2], 1))))
    page.locator("#query").fill("Art")
    assert texts(page, ".text") == ["fine art", "art takes time", "take part in art"]
    assert texts(page, ".hit") == ["art"] * 3 and texts(page, "mark .hit") == ["art"]
    assert texts(page, "#types bdi") == ["fine art"]
    said = "1 sentence with 1 MWE, then 2 sentences with these words, but not as an MWE"
    assert texts(page, "#shown") == [said]
    page.locator("#query").fill("take part in")
    assert "".join(texts(page, ".hit")) == "take part in"
