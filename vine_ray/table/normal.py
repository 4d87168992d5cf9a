"""The one spelling in which models, parsers, lists and searches see a word.

People type the same word in many ways: with composed or decomposed accents, curly or plain
apostrophes, ligatures and invisible characters. Output always keeps the text as it was written.
"""

from unicodedata import normalize

import pyarrow as pa
import pyarrow.compute as pc

_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufeff"
_LIGATURES = "ĳĲ" + "".join(map(chr, range(0xFB00, 0xFB07)))
_PLAIN = str.maketrans(
    dict.fromkeys(_INVISIBLE, "")
    | dict.fromkeys("‘’‚‛ʼ´′", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | {ligature: normalize("NFKC", ligature) for ligature in _LIGATURES}
)
# Most text in Latin script has none of these characters, and so needs no work.
_MAY_CHANGE = r"[^\x00-\x{ac}\x{ae}-\x{b3}\x{b5}-\x{131}\x{134}-\x{24f}]"


def normal(text: str) -> str:
    """A word that consists of invisible characters alone is left as it is."""
    return normalize("NFC", text.translate(_PLAIN)) or text


def normal_strings(strings: pa.Array) -> pa.Array:
    """`normal` for each of a column's distinct values."""
    odd = pc.match_substring_regex(strings, _MAY_CHANGE)
    if not odd.true_count:
        return strings
    changed = pa.array(map(normal, strings.filter(odd).to_pylist()), pa.string())
    return pc.replace_with_mask(strings, odd, changed)
