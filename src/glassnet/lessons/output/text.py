"""Plain text and Markdown. Both write formulas in Unicode, which every terminal and every Markdown viewer shows."""

import re
import textwrap

from glassnet.lessons.document import Block, Document, Line, Note
from glassnet.lessons.output.typesetting import Typesetter

_WIDTH = 100
_UNBREAKABLE_SPACE = "\ue000"  # stands for a space while the text is wrapped


class _Terminal(Typesetter):
    def inline(self, formula: str) -> str:
        return formula.replace(" ", _UNBREAKABLE_SPACE)


def as_text(document: Document, is_bold: bool = False) -> str:
    """Return plain text. Its headings are underlined, or with `is_bold` in a terminal's bold."""

    def heading(text: str, rule: str) -> list[str]:
        if is_bold:
            return [f"\x1b[1m{text}\x1b[0m"]
        return [text, rule * min(len(text), _WIDTH)]

    lines = heading(document.title, "=")
    lines += textwrap.wrap(document.subtitle, _WIDTH)
    for chapter, section in document.outline():
        lines.append("")
        if chapter:
            lines += heading(chapter, "-")
        if section.title:
            lines.append(section.title)
        lines += block_lines(section.blocks, document.digits)
    return "\n".join(lines) + "\n"


def block_lines(blocks: list[Block], digits: int) -> list[str]:
    """Return the blocks as indented lines. Prose is wrapped, and a formula stays on one line."""
    typesetter = _Terminal(digits)
    lines = []
    for block in blocks:
        if isinstance(block, Line):
            lines.append(f"  {typesetter.line(block)}")
        elif isinstance(block, Note):
            words = typesetter.words(block.words)
            lines += textwrap.wrap(words, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_long_words=False)
    return [line.replace(_UNBREAKABLE_SPACE, " ") for line in lines]


class _Markdown(Typesetter):
    def escaped(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>&|~$#^@]|:(?=//)|(?<=www)\.", lambda special: "\\" + special[0], text)

    def inline(self, formula: str) -> str:
        return formula.replace("^", "\\^")


def as_markdown(document: Document) -> str:
    """Return Markdown, with each line of the solution as an item in a list."""
    typesetter = _Markdown(document.digits)
    parts = [f"# {typesetter.escaped(document.title)}"]
    if document.subtitle:  # in emphasis, so that it cannot begin a list
        parts.append(f"*{typesetter.escaped(document.subtitle)}*")
    for chapter, section in document.outline():
        if chapter:
            parts.append(f"## {typesetter.escaped(chapter)}")
        if section.title:
            parts.append(f"### {typesetter.escaped(section.title)}")
        for block in section.blocks:
            if isinstance(block, Note):
                parts.append(typesetter.words(block.words))
            elif isinstance(block, Line):
                item = f"- {typesetter.line(block)}"
                if parts[-1].startswith("- "):  # no blank line within a list
                    parts[-1] += f"\n{item}"
                else:
                    parts.append(item)
    return "\n\n".join(parts) + "\n"
