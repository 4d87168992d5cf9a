"""The files that a user's inputs name, and why any beside them are left out."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from vine_ray.errors import UserError
from vine_ray.storage.earlier_output import earlier_outputs, is_record
from vine_ray.storage.failures import reading
from vine_ray.storage.locations import Location, stamp_of
from vine_ray.storage.outages import with_retries
from vine_ray.storage.walking import Info, entries, matches

CORPUS_EXTENSIONS = ("conllu", "cupt", "conllup", "conll", "parquet")
Place = str | os.PathLike[str] | Location
_LITTER = re.compile(r"__MACOSX|\.DS_Store|\._.*|\.git\w*|_unfinished-.*|Thumbs\.db|desktop\.ini")
_DOCUMENTATION = re.compile(r"(readme|licen[cs]e|copying|changelog|contributing)(\..*)?", re.I)
_WILDCARD = re.compile(r"[*?[]")
_MOST_NESTED_ARCHIVES = 3
_SHOWN_FOR_A_REASON = 5
_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class Source:
    location: Location
    size: int
    stamp: str
    name: str  # its path below the folder that the inputs share, with `/`. No two are alike
    known_as: str | None = None  # its key in an output, if its URL has been signed anew since

    @property
    def key(self) -> str:
        return self.known_as or self.location.key


@dataclass
class Listing:
    arguments: tuple[list[Place], tuple[str, ...], Location | None]  # those of `list_inputs`
    sources: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # each file or folder's reason
    failures: list[str] = field(default_factory=list)  # folders and archives that do not open

    def skip(self, sources: list[Source], reason: str) -> None:
        self.skipped |= {str(source.location): reason for source in sources}
        self.sources = [each for each in self.sources if str(each.location) not in self.skipped]

    def checked(self) -> list[Source]:
        """The sources, for a caller that writes no report of what was left out."""
        log_skipped(self.skipped)
        if self.failures:
            raise UserError("\n".join(self.failures))
        return self.sources


def as_list(places: Place | Sequence[Place]) -> list[Place]:
    return [places] if isinstance(places, str | os.PathLike | Location) else list(places)


def find_sources(inputs: Iterable[Place]) -> list[Source]:
    return list_inputs(inputs).checked()


def list_inputs(
    inputs: Iterable[Place],
    extensions: tuple[str, ...] = CORPUS_EXTENSIONS,
    outside: Location | None = None,
) -> Listing:
    """Each file once: inputs in the order given, a folder's or pattern's files by name.

    In a folder or archive, only files with one of `extensions` count, and none in `outside`.
    """
    listing, found = Listing((list(inputs), extensions, outside)), dict[str, Source]()
    walks = [_Walk(given, extensions, outside) for given in map(Location.of, listing.arguments[0])]
    # Files are named from the deepest folder that holds all the inputs.
    roots = [walk.root.path.removesuffix("/") + "/" for walk in walks]
    shared = os.path.commonprefix(roots).rfind("/") + 1  # noqa: RUF071 (URLs too)
    for walk in walks:
        listing.skipped |= walk.skipped
        listing.failures += walk.failures
        for location, info in walk.files:
            name = location.path[shared:].lstrip("/")
            real = location.url if "://" in location.url else os.path.realpath(location.url)
            if real not in found or real == location.url:  # a file is known by its own name
                found[real] = Source(location, info["size"] or 0, stamp_of(info), name)
    uses = Counter(source.name for source in found.values())
    for source in found.values():
        name = source.name if uses[source.name] == 1 else source.location.key
        listing.sources.append(replace(source, name=name))
        listing.skipped.pop(str(source.location), None)
    return listing


def log_skipped(skipped: Mapping[str, str]) -> None:
    for line in _by_reason(skipped):
        _LOG.warning("%s", line)


def _by_reason(skipped: Mapping[str, str]) -> Iterator[str]:
    names = defaultdict(list)
    for name, reason in skipped.items():
        names[reason].append(name)
    for reason, alike in names.items():
        yield f"Skipped ({reason}): {a_few(alike)}"


def a_few(names: list[str]) -> str:
    more = len(names) - _SHOWN_FOR_A_REASON
    return ", ".join(names[:_SHOWN_FOR_A_REASON]) + (f" and {more:,} more" if more > 0 else "")


class _Walk:
    """The files of one input. It is refused if it has none."""

    def __init__(
        self, given: Location, extensions: tuple[str, ...], outside: Location | None
    ) -> None:
        self._extensions, self._outside = extensions, outside
        self.files: list[tuple[Location, Info]] = []
        self.skipped: dict[str, str] = {}
        self.failures: list[str] = []
        self._seen: list[Location] = []  # every file, even those that are not read
        self._entered: set[str] = set()
        with reading(given):
            self.root = self._start(given)
        if outputs := earlier_outputs(self.root, self._seen):
            self.files = [(f, info) for f, info in self.files if not outputs & {f, f.parent}]
            reason = "output of an earlier run. Name it to read it"
            self.skipped |= dict.fromkeys(sorted(map(str, outputs - {outside})), reason)
        if not self.files:
            raise UserError("\n".join(self._why_empty(given)))

    def _why_empty(self, given: Location) -> Iterator[str]:
        wanted = f".{', .'.join(self._extensions)} file" if self.skipped else "files"
        yield from self.failures or [f"{given}: it holds no {wanted} to read"]
        yield from _by_reason(self.skipped)
        unwanted = {Location(name).extension for name in self.skipped} - set(self._extensions)
        if unwanted & {"txt", "jsonl"}:
            yield "Raw text needs `annotate`, with a model that has an analyser or with --parser"

    def _start(self, given: Location) -> Location:
        """Walks the input, and gives the folder that its files' names are counted from."""
        try:
            info = given.info()
        except (FileNotFoundError, NotADirectoryError):
            if given.is_local and os.path.islink(given.url):
                raise UserError(f"it links to {os.readlink(given.url)}, which is missing") from None
            if not _WILDCARD.search(str(given)):
                raise FileNotFoundError from None
            return self._match(given)
        if info["type"] == "directory" or given.is_archive:
            self._enter(given, info)
            return given
        self.files.append((given, given.real.info() if info.get("islink") else info))
        return given.parent

    def _match(self, pattern: Location) -> Location:
        root = pattern
        while _WILDCARD.search(str(root)) and root != root.parent:
            root = root.parent
        if not (found := matches(pattern)):
            raise UserError("no such file: nothing matches this pattern")
        for location, info in found:
            # A hidden folder is only entered if the pattern spells it out.
            names = set(str(location).split("/")) - set(str(pattern).split("/"))
            self._consider(location, "/".join(names), info, matched=True)
        for folder in {location.parent for location, _ in found}:
            with suppress(OSError):
                self._seen += [folder / name for name in entries(folder) if is_record(name)]
        return root

    def _enter(self, folder: Location, info: Info) -> None:
        if folder.is_local:
            if folder.real.url in self._entered:  # by another link, or in a loop of links
                return
            self._entered.add(folder.real.url)
        if info["type"] == "directory":
            inside = entries(folder, deep=True)
            located = {name: folder / name for name in inside}
        else:
            from vine_ray.storage.archives import members

            if folder.archive_depth >= _MOST_NESTED_ARCHIVES:
                raise UserError(f"archives are nested over {_MOST_NESTED_ARCHIVES} deep")
            stamp = stamp_of(info)
            inside = with_retries(lambda: members(folder, stamp))
            located = {name: folder.member(name, stamp) for name in inside}
        # With its `/`, a folder sorts where its files' whole paths would.
        for name in sorted(inside, key=lambda n: n + "/" * (inside[n]["type"] == "directory")):
            stem = name.removesuffix(".txt")
            if stem != name and f"{stem}.conllu" in inside and "txt" in self._extensions:
                self.skipped[str(located[name])] = "the text of the .conllu file beside it"
            else:
                self._consider(located[name], name, inside[name])

    def _consider(self, location: Location, path: str, info: Info, matched: bool = False) -> None:
        """Take, enter or skip one entry. A file that a pattern `matched` may have any extension."""
        names, is_folder = path.split("/"), info["type"] == "directory"
        if self._outside and (location.url + "/" * is_folder).startswith(f"{self._outside.url}/"):
            return
        if any(map(_LITTER.fullmatch, names)) or any(map(is_record, names[:-1])):
            return
        if not is_folder:
            self._seen.append(location)
        if any(map(is_record, names)):
            return
        if any(name.startswith(("_", ".")) for name in names):
            self.skipped[str(location)] = "the name starts with _ or ."
        elif not is_folder and info["type"] != "file":
            broken = info["type"] == "broken link"
            self.skipped[str(location)] = "a link to nothing" if broken else "not an ordinary file"
        elif is_folder or location.is_archive:
            try:
                with reading(location):
                    self._enter(location, info)
            except UserError as error:
                self.failures.append(str(error))
        elif not matched and location.extension not in self._extensions:
            self.skipped[str(location)] = f"not .{', .'.join(self._extensions)}"
        elif not matched and _is_documentation(location):
            self.skipped[str(location)] = "documentation"
        else:
            self.files.append((location, info))


def _is_documentation(file: Location) -> bool:
    return file.extension not in CORPUS_EXTENSIONS and bool(_DOCUMENTATION.fullmatch(file.name))
