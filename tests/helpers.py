import json
import subprocess
import sys

from vine_ray.formats.conll.reader import parse_text
from vine_ray.storage.locations import Location
from vine_ray.table.mwes import Mwes
from vine_ray.table.words import Words
from vine_ray.trees.forest import build_forest

HEADER = "# global.columns = ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC PARSEME:MWE\n"


def sentence(*words, name=None):
    """Each word is "form lemma upos head deprel", and then its MWE code if it has one."""
    lines = [f"# sent_id = {name}"] if name else []
    for number, word in enumerate(words, 1):
        form, lemma, upos, head, deprel, code = [*word.split(" "), "*"][:6]
        lines.append(f"{number}\t{form}\t{lemma}\t{upos}\t_\t_\t{head}\t{deprel}\t_\t_\t{code}")
    return "\n".join(lines) + "\n\n"


def analysed(text):
    """The words, trees and MWEs of .cupt text."""
    words = Words(parse_text(text.encode()))
    return words, build_forest(words.head_ids, words.offsets)[0], Mwes.from_table(words.table)


def parts(folder):
    """The name and bytes of each part, in order."""
    folder = Location.of(folder)
    return {n: (folder / n).read() for n in sorted(folder.files()) if not n.startswith("_")}


def report(folder):
    return json.loads((Location.of(folder) / "_report.json").read())


def start(*arguments, module="vine_ray", **options):
    line = [sys.executable, "-m", module, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(line, text=True, **pipes, **options)


def finish(process, code=0):
    out, err = process.communicate(timeout=300)
    assert process.returncode == code, out + err
    assert "Traceback" not in err, err
    return out, err
