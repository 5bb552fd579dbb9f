"""Several documents as one file to print, in which each starts on a new page."""

from typing import NamedTuple

from glassnet.lessons.document import Document
from glassnet.lessons.output.formats import WRITERS

_HTML_BREAK = '\n<div style="break-after: page"></div>\n\n'


class _Layout(NamedTuple):
    page_break: str
    opening: str = ""  # what a whole file's body lies between, if it has more than a body
    closing: str = ""


_LAYOUTS = {
    "text": _Layout("\f"),
    "markdown": _Layout(_HTML_BREAK),
    "html": _Layout(_HTML_BREAK, "<body>", "</body>"),
    "latex": _Layout("\\clearpage\\setcounter{page}{1}\n", r"\begin{document}", r"\end{document}"),
}


def booklet(title: str, texts: list[str], format: str) -> str:
    """Return one file from whole files of a format."""
    page_break, opening, closing = _LAYOUTS[format]
    if not opening:
        return page_break.join(texts)
    bodies = [text.partition(opening)[2].rpartition(closing)[0] for text in texts]
    # LaTeX's preamble depends on which characters occur, so it is taken from a document that has them all.
    characters = " ".join(sorted(set().union(*bodies)))
    frame = WRITERS[format](Document(title, characters, []))
    head = frame.partition(opening)[0]
    tail = frame.rpartition(closing)[2]
    return "".join([head, opening, page_break.join(bodies), closing, tail])
