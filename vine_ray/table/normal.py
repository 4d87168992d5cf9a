"""The one spelling in which models, parsers, lists and searches see a word.

People type the same word in many ways: with composed or decomposed accents, curly or plain
apostrophes, ligatures and invisible characters. Output always keeps the text as it was written.
"""

import re
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from vine_ray.table.schema import string_buffers

_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_LIGATURES = "ĳĲ" + "".join(map(chr, range(0xFB00, 0xFB07)))
_PLAIN = (
    dict.fromkeys(_INVISIBLE, "")
    | dict.fromkeys("‘’‚‛ʼ´′", "'")
    | dict.fromkeys("“”„‟", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | {ligature: normalize("NFKC", ligature) for ligature in _LIGATURES}
)
_NOT_PLAIN = re.compile(f"[{''.join(_PLAIN)}]")
# Joiners are part of the spelling in Arabic and Indic scripts and in emoji, and noise elsewhere.
_JOINING = "\u0600-\u109f\u1780-\u18af\ufb50-\ufefc\u2600-\u27bf\U0001f000-\U0001faff"
_STRAY_JOINERS = re.compile(f"(?<![{_JOINING}\u200c\u200d])[\u200c\u200d]+")
# Most words consist of letters that never change, and so need no work in Python.
_MAY_CHANGE = (
    "[^\\x00-\u00ac\u00ae-\u00b3\u00b5-\u0131\u0134-\u024f\u1e00-\u1eff"  # Latin
    "\u0388-\u0482\u048a-\u058f"  # Greek, Cyrillic, Armenian
    "\u05d0-\u05f4\u0620-\u064a\u0671-\u06d5"  # Hebrew, Arabic
    "\u3041-\u3096\u30a0-\u30ff\u4e00-\u9fff\uac00-\ud7a3]"  # kana, Han, Hangul
)


def normal(text: str) -> str:
    """A word that consists of invisible characters alone is left as it is."""
    plain = _NOT_PLAIN.sub(lambda found: _PLAIN[found[0]], text)
    return normalize("NFC", _STRAY_JOINERS.sub("", plain)) or text


def normal_strings(strings: pa.Array) -> pa.Array:
    """`normal` for each of a column's distinct values."""
    offsets, data = string_buffers(strings.cast(pa.string()))
    # A first sieve on the UTF-8 bytes: U+0080 to U+00BF, all from U+0180 up, and the ligature ij.
    rare = (data > 0xC5) | (data == 0xC2)
    rare[:-1] |= (data[:-1] == 0xC4) & (data[1:] >> 1 == 0xB2 >> 1)
    suspects = np.logical_or.reduceat(np.append(rare, False), offsets)[:-1]
    odd = pc.and_(pa.array(suspects), strings.is_valid())
    odd = pc.replace_with_mask(odd, odd, pc.match_substring_regex(strings.filter(odd), _MAY_CHANGE))
    if not odd.true_count:
        return strings
    changed = pa.array(map(normal, strings.filter(odd).to_pylist()), strings.type)
    return pc.replace_with_mask(strings, odd, changed)
