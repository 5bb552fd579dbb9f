"""The formats by name, and by a file's ending."""

from collections.abc import Callable, Collection
from pathlib import Path

from glassnet.errors import GlassnetError
from glassnet.lessons.document import Document
from glassnet.lessons.output.html import as_page
from glassnet.lessons.output.latex import as_latex
from glassnet.lessons.output.text import as_markdown, as_text

WRITERS: dict[str, Callable[[Document], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
    "html": as_page,
}
_ENDINGS = {".txt": "text", ".md": "markdown", ".tex": "latex", ".html": "html", ".json": "json"}


def implied_by(path: Path, formats: Collection[str] = WRITERS) -> str:
    """Return the format that a file's ending implies, which must be one of `formats`."""
    name = _ENDINGS.get(path.suffix.lower())
    if name is None or name not in formats:
        endings = ", ".join(ending for ending, name in _ENDINGS.items() if name in formats)
        raise GlassnetError(f"cannot tell a format from the name {path.name!r}; end it with one of {endings}")
    return name
