"""HTML that needs no network: slides to step through, a page to print, or a fragment for a notebook."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from glassnet.lessons.document import Document, Drawing, Line, Note, Section
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.output.picture import Picture, edge_style, label_text
from glassnet.lessons.output.typesetting import Typesetter


class _Html(Typesetter):
    """Only `escaped` meets the user's text. Symbols are our own."""

    times = "·<wbr>"

    def bracketed(self, text: str) -> str:
        return "(" + (text.replace(" ", "&nbsp;") if text.count(" ") <= 2 else text) + ")"  # a short one stays whole

    def escaped(self, text: str) -> str:
        return str(escape(text))

    def inline(self, formula: str) -> str:
        return f'<span class="math">{formula}</span>'

    def symbol(self, term: Term) -> str:
        mark = f"({term.mark})" if term.mark.isdigit() else term.mark
        name = term.name if len(term.name) > 2 else f"<i>{term.name}</i>"
        return name + f"<sub>{term.index}</sub>" * bool(term.index) + f"<sup>{mark}</sup>" * bool(mark)

    def raised(self, base: str, exponent: str, is_simple: bool) -> str:
        return f"{base}<sup>{exponent}</sup>"


def as_slides(document: Document) -> str:
    drawing = next(block for block in document.sections[0].blocks if isinstance(block, Drawing))
    frames = [frame for index, each in enumerate(document.sections) for frame in _frames(index, each, document.digits)]
    return _render("slides.html", document, drawing=drawing, frames=frames)


def as_page(document: Document) -> str:
    return _render("page.html", document)


def as_fragment(document: Document) -> str:
    return _render("fragment.html", document)


@cache
def _environment() -> Environment:
    loader = PackageLoader("glassnet.lessons.output")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests |= {"line": lambda block: isinstance(block, Line), "note": lambda block: isinstance(block, Note)}
    return environment


def _render(template: str, document: Document, **values: Any) -> str:
    html = _Html(document.digits)
    helpers = {
        "words": lambda words: Markup(html.words(words)),
        "stages": lambda line: [Markup(stage) for stage in html.stages(line)],
        "picture": lambda drawing: Picture(drawing, document.digits),
    }
    return _environment().get_template(template).render(document=document, **helpers, **values) + "\n"


def _frames(index: int, section: Section, digits: int) -> list[dict[str, Any]]:
    """What the drawing shows at each stop: one for each line or note, or one for a section that has no lines."""
    blocks = [block for block in section.blocks if not isinstance(block, Drawing)]
    frames = []
    for place, group in enumerate([[block] for block in blocks] if section.lines else [blocks]):
        results = [block.result for block in group if isinstance(block, Line)]
        words = [word for block in group for word in (block.remark if isinstance(block, Line) else block.words)]
        stated = [term for word in words if isinstance(word, Expression) for term in word.terms()]
        used = [term for block in group if isinstance(block, Line) for term in block.formula.terms()]
        # A change has its weight's place, but is not its value. A batch's marked values are not the last example's.
        shown = [term for term in [*used, *stated, *results] if term.slot and not (term.name[0] == "Δ" or term.mark)]
        if not section.lines:  # it may list several examples, and the drawing has room for one
            shown = [term for term in shown if term.slot[0] in "wb"]
        frames.append(
            {
                "section": index,
                "block": place if section.lines else None,
                "clears": place == 0 and section.is_fresh,
                "sets": {term.slot: _label(term, digits) for term in shown},
                "lit": sorted({term.slot for term in (used or stated) if term.slot}) if section.lines else [],
                "focus": next((term.slot for term in results), ""),
            }
        )
    return frames


def _label(term: Term, digits: int) -> dict[str, Any]:
    text = {"text": label_text(term, digits)}
    return text | edge_style(term.value) if term.slot.startswith("w") else text
