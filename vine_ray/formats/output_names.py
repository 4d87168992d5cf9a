"""The names of the output formats. The command line reads them before it imports Arrow."""

from typing import Literal

Format = Literal[
    "parquet",
    "cupt",
    "conllu",
    "mwes",
    "jsonl",
    "cwb",
    "sketchengine",
    "webanno",
    "lemmas",
    "forms",
    "mallet",
]
# A file with one of these extensions is in the first format that has it, unless another is wanted.
EXTENSIONS: dict[Format, str] = {
    "parquet": "parquet",
    "cupt": "cupt",
    "conllu": "conllu",
    "mwes": "parquet",
    "jsonl": "jsonl",
    "cwb": "vrt",
    "sketchengine": "vert",
    "webanno": "tsv",
    "lemmas": "txt",
    "forms": "txt",
    "mallet": "txt",
}
