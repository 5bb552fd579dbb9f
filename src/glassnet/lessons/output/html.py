"""HTML that needs no network: slides to step through, a page to print, or a fragment for a notebook."""

from functools import cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from glassnet.lessons.document import Block, Document, Drawing, Line, Moment, Note, Section, Words
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.output.picture import Picture, edge_style, label_text
from glassnet.lessons.output.plots import Plots
from glassnet.lessons.output.typesetting import Typesetter
from glassnet.lessons.trace import Trace


class _Html(Typesetter):
    """Writes formulas as HTML. Only `escaped` meets the user's text; symbols are our own."""

    times = "·<wbr>"

    def bracketed(self, text: str) -> str:
        if text.count(" ") <= 2:  # a short one stays on one line
            text = text.replace(" ", "&nbsp;")
        return f"({text})"

    def escaped(self, text: str) -> str:
        return str(escape(text))

    def inline(self, formula: str) -> str:
        return f'<span class="math">{formula}</span>'

    def symbol(self, term: Term) -> str:
        html = term.name if len(term.name) > 2 else f"<i>{term.name}</i>"
        if term.index:
            html += f"<sub>{term.index}</sub>"
        if term.superscript.isdigit():
            html += f"<sup>({term.superscript})</sup>"
        elif term.superscript:
            html += f"<sup>{term.superscript}</sup>"
        return html

    def raised(self, base: str, exponent: str, is_simple: bool) -> str:
        return f"{base}<sup>{exponent}</sup>"


def as_slides(document: Document, trace: Trace) -> str:
    """Return a page that steps through the lines beside a drawing of the network, and plots of the run."""
    drawing = next(block for block in document.sections[0].blocks if isinstance(block, Drawing))
    frames = []
    for index, section in enumerate(document.sections):
        frames += _section_frames(index, section, document.digits)
    plots = Plots(trace, document.sections)
    _add_views(frames, document.sections, plots)
    picture = Picture(drawing, document.digits)
    return _render("slides.html", document, network=picture, frames=frames, plots=plots)


def as_page(document: Document) -> str:
    """Return a page to print."""
    return _render("page.html", document, plots=None)


def as_fragment(document: Document, trace: Trace | None = None) -> str:
    """Return HTML for a notebook cell. With a trace, it plots each update, and ends with plots of the whole run."""
    plots = Plots(trace, document.sections) if trace else None
    return _render("fragment.html", document, plots=plots)


def as_blocks(blocks: list[Block], digits: int = 4) -> str:
    """Return lines, notes and drawings for a page that has `shared.css`, inside an element of the class glassnet."""
    return _render("blocks.html", Document("", "", [Section("", "", blocks)], digits))


def as_words(words: Words, digits: int = 4) -> str:
    """Return text with formulas in it, for such a page."""
    return _Html(digits).words(words)


@cache
def _environment() -> Environment:
    loader = PackageLoader("glassnet.lessons.output")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.tests["line"] = lambda block: isinstance(block, Line)
    environment.tests["note"] = lambda block: isinstance(block, Note)
    return environment


def _render(template: str, document: Document, **values: Any) -> str:
    html = _Html(document.digits)
    helpers = {
        "words": lambda words: Markup(html.words(words)),
        "stages": lambda line: [Markup(stage) for stage in html.stages(line)],
        "picture": lambda drawing: Picture(drawing, document.digits, has_values=False),
    }
    return _environment().get_template(template).render(document=document, **helpers, **values) + "\n"


def _section_frames(index: int, section: Section, digits: int) -> list[dict[str, Any]]:
    """Return what the drawing shows at each slide: one for each line or note, or one for a section with no lines."""
    blocks = [block for block in section.blocks if not isinstance(block, Drawing)]
    if not section.lines:
        stated = [term for block in blocks if isinstance(block, Note) for term in _terms_in(block.words)]
        # It may list several examples, and the drawing has room for one, so it shows only weights and biases.
        parameters = [term for term in stated if term.slot.startswith(("w", "b"))]
        frame = {"section": index, "block": None, "clears": section.clears_values}
        return [frame | {"sets": _labels(parameters, digits), "lit": [], "focus": ""}]

    frames = []
    for position, block in enumerate(blocks):
        if isinstance(block, Line):
            highlighted = list(block.formula.terms())
            terms = [*highlighted, *_terms_in(block.remark), block.result]
            focus = block.result.slot
        else:
            highlighted = _terms_in(block.words)
            terms = highlighted
            focus = ""
        frames.append(
            {
                "section": index,
                "block": position,
                "clears": position == 0 and section.clears_values,
                "sets": _labels(terms, digits),
                "lit": sorted({term.slot for term in highlighted if term.slot}),
                "focus": focus,
            }
        )
    return frames


def _add_views(frames: list[dict[str, Any]], sections: list[Section], plots: Plots) -> None:
    """Give each frame the plot's view of the weights, the earlier view to compare it with, and the examples to mark."""
    moment = Moment(plots.trace.start)
    for index, grouped in groupby(frames, key=itemgetter("section")):
        moment = sections[index].moment or moment
        view = plots.view_of(moment.network)
        own_frames = list(grouped)
        for frame in own_frames:
            frame |= {"view": view, "earlierView": None, "examples": plots.marked(moment)}
        if moment.updated:
            own_frames[-1] |= {"view": plots.view_of(moment.updated), "earlierView": view}
            moment = Moment(moment.updated)
    if plots.trace.steps_run:
        frames[-1]["earlierView"] = 0


def _terms_in(words: Words) -> list[Term]:
    return [term for word in words if isinstance(word, Expression) for term in word.terms()]


def _labels(terms: list[Term], digits: int) -> dict[str, dict[str, Any]]:
    """Return the label that the terms give to each place in the drawing."""
    labels = {}
    for term in terms:
        # A change has its weight's place, but is not its value. A batch's values are not all the last example's.
        if not term.slot or term.name.startswith("Δ") or term.superscript:
            continue
        label: dict[str, Any] = {"text": label_text(term, digits)}
        if term.slot.startswith("w"):
            label |= edge_style(term.value)
        labels[term.slot] = label
    return labels
