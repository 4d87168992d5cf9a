"""The report: one HTML page that needs no other file and no network."""

import base64
import hashlib
import html
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from vine_ray.explore.provenance import Provenance
from vine_ray.explore.report.sentences import Record

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("elements", "matching", "filters", "counting", "sentences", "charts", "report")


@dataclass(frozen=True)
class Page:
    """A report. A notebook shows it in a frame."""

    title: str
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return (
            f'<iframe title="{html.escape(self.title)}" sandbox="allow-scripts" width="100%" '
            f'height="800" srcdoc="{html.escape(self.html)}"></iframe>'
        )


def render_page(title: str, data: Record, model: Provenance | None) -> Page:
    script = "\n".join((_ASSETS / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    style = (_ASSETS / "report.css").read_text("utf-8")
    environment = jinja2.Environment(loader=jinja2.FileSystemLoader(_ASSETS), autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    page = environment.get_template("report.html.jinja").render(
        title=title, model=model, data=data, script=script, style=style, allowed=_content_hash
    )
    return Page(title, page.encode(errors="replace").decode())


def _content_hash(text: str) -> str:
    """What a content security policy calls this script or style. Nothing else may run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
