"""Plain text and Markdown. Both write formulas in Unicode, which every terminal and every Markdown viewer shows."""

import re
import textwrap

from glassnet.lessons.document import Document, Line, Note, Section
from glassnet.lessons.output.typesetting import Typesetter

_WIDTH = 100
_GLUE = "\ue000"  # a space that no line breaks at


class _Terminal(Typesetter):
    def inline(self, formula: str) -> str:
        return formula.replace(" ", _GLUE)


def as_text(document: Document, is_bold: bool = False) -> str:
    """Prose is wrapped, and a formula stays on one line. `is_bold` marks the headings for a terminal."""

    def heading(text: str, rule: str) -> list[str]:
        return [f"\x1b[1m{text}\x1b[0m"] if is_bold else [text, rule * min(len(text), _WIDTH)]

    lines = [*heading(document.title, "="), *textwrap.wrap(document.subtitle, _WIDTH)]
    for chapter, section in document.outline():
        lines += ["", *heading(chapter, "-")] if chapter else [""]
        lines += [section.title] * bool(section.title) + section_lines(section, document.digits)
    return "\n".join(lines) + "\n"


def section_lines(section: Section, digits: int) -> list[str]:
    typesetter, lines = _Terminal(digits), []
    for block in section.blocks:
        if isinstance(block, Line):
            lines.append(f"  {typesetter.line(block)}")
        elif isinstance(block, Note):
            words = typesetter.words(block.words)
            lines += textwrap.wrap(words, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_long_words=False)
    return [line.replace(_GLUE, " ") for line in lines]


class _Markdown(Typesetter):
    def escaped(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>&|~$#^@]|:(?=//)|(?<=www)\.", lambda special: "\\" + special[0], text)

    def inline(self, formula: str) -> str:
        return formula.replace("^", "\\^")


def as_markdown(document: Document) -> str:
    typesetter = _Markdown(document.digits)
    parts = [f"# {typesetter.escaped(document.title)}"]
    if document.subtitle:  # in emphasis, so that it cannot begin a list
        parts.append(f"*{typesetter.escaped(document.subtitle)}*")
    for chapter, section in document.outline():
        parts += [f"{level} {typesetter.escaped(x)}" for level, x in [("##", chapter), ("###", section.title)] if x]
        for block in section.blocks:
            if isinstance(block, Note):
                parts.append(typesetter.words(block.words))
            elif isinstance(block, Line):
                earlier = f"{parts.pop()}\n" if parts[-1].startswith("- ") else ""
                parts.append(f"{earlier}- {typesetter.line(block)}")
    return "\n\n".join(parts) + "\n"
