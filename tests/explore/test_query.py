import pytest

from vine_ray.errors import UserError
from vine_ray.explore.query import Query, fold_words


def spelt(text):
    """Each word is its spellings, with `/` between them."""
    return [set(fold_words(word.split("/"))) for word in text.split()]


def test_folding():
    typed = ["Décision", "de\u0301cision", "S’agit", "STRAẞE", "cœur", "łódź", "peut-être", "-"]
    folded = ["decision", "decision", "sagit", "strasse", "coeur", "lodz", "peutetre", "-"]
    assert fold_words(typed) == folded


@pytest.mark.parametrize(
    ("query", "text", "mwe", "expected"),
    [
        ("s'agit", "Il s'/se agit/agir", [0, 1, 2], True),
        ("s’agir", "Il s'/se agit/agir", [0, 1, 2], True),
        ("decision prendre", "prend/prendre une décision", [0, 2], True),
        ("aussehen", "sieht/sehen gut aus", [0, 2], True),
        ("sieht … aus", "sieht/sehen gut aus", [0, 2], True),
        ("don't", "do n't/not mind", [0, 1, 2], True),
        ("y a-t-il", "y a/avoir -t -il", [0, 1, 2, 3], True),
        ("au pire", "à/au le/au pire", [0, 1, 2], True),
        ("art", "take part", [0, 1], False),
        ("take take", "take part", [0, 1], False),
        ("take a walk", "took/take a long walk", [0, 3], True),
        ("take a walk", "took/take the walk", [0, 2], False),
        ("long walk", "took/take a long walk", [0, 3], False),
        ("", "take part", [0, 1], True),
    ],
)
def test_an_mwe_matches(query, text, mwe, expected):
    assert Query.of(query).matches_mwe(spelt(text), mwe) is expected


def test_unmarked_words_must_hang_together():
    words = spelt("es geht/gehen heute um Geld und sie geht/gehen")
    heads = [1, -1, 1, 4, 1, 7, 7, 1]
    assert list(Query.of("es geht um").linked_matches(words, heads)) == [[0, 1, 3]]
    assert list(Query.of("gehen").linked_matches(words, heads)) == [[1], [7]]
    assert list(Query.of("um sie").linked_matches(words, heads)) == []
    assert list(Query.of("um geld").linked_matches(words, [-1] * 8)) == [[3, 4]]


def test_long_queries_are_bounded():
    words, heads = spelt("a " * 60 + "x y bb"), [-1, *[0] * 59, -1, -1, -1]
    assert list(Query.of("aa " * 9 + "bb").linked_matches(words, heads)) == []
    with pytest.raises(UserError, match="the limit is 20"):
        Query.of("a " * 21)
