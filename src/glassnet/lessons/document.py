"""What is to be shown, before it has a format."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from glassnet.core.layers import Parameters
from glassnet.lessons.notation import Expression, Term

# Text, which is always escaped, and formulas. A `Term` with a name and a value is written as "name = value".
Words: TypeAlias = list[str | Expression]


@dataclass(frozen=True)
class Line:
    """One calculation, written as: result = formula = the formula's numbers = the result's value."""

    result: Term
    formula: Expression
    is_update: bool = False  # written with ←
    remark: Words = field(default_factory=list)


@dataclass(frozen=True)
class Note:
    """A paragraph of text."""

    words: Words


@dataclass(frozen=True)
class DrawnLayer:
    title: str
    neurons: list[tuple[int, Term]]  # those that are shown: their numbers, and the symbols of their outputs
    left_out: int


@dataclass(frozen=True)
class Drawing:
    """A network to draw, keyed by its neurons' numbers. Formats with no pictures skip it."""

    columns: list[DrawnLayer]
    weights: dict[tuple[int, int], Term]
    biases: dict[int, Term]


Block: TypeAlias = Line | Note | Drawing


@dataclass(frozen=True)
class Moment:
    """The weights and the examples that a section works with, for the plots."""

    network: Parameters
    examples: Sequence[int] = ()  # their row numbers
    updated: Parameters | None = None  # the weights after the section's last line, if it changes them


@dataclass(frozen=True)
class Section:
    """A titled run of blocks, such as one forward pass."""

    chapter: str  # shared by neighbouring sections
    title: str
    blocks: list[Block]
    clears_values: bool = True  # whether the slides' drawing forgets the neurons' earlier values here
    moment: Moment | None = field(default=None, compare=False)  # with none, the plot stays as it was

    @property
    def lines(self) -> list[Line]:
        return [block for block in self.blocks if isinstance(block, Line)]


@dataclass(frozen=True)
class Document:
    """A worked example, a quiz sheet or an answer key."""

    title: str
    subtitle: str
    sections: list[Section]
    digits: int = 4

    @property
    def lines(self) -> list[Line]:
        return [line for section in self.sections for line in section.lines]

    def outline(self) -> Iterator[tuple[str, Section]]:
        """Yield each section after the heading of the chapter that it begins, or after "" if it begins none."""
        previous_chapter = None
        for section in self.sections:
            heading = "" if section.chapter == previous_chapter else section.chapter
            yield heading, section
            previous_chapter = section.chapter


def note(*words: str | Expression) -> Note:
    return Note(list(words))


def comma_separated(items: Iterable[str | Expression]) -> Words:
    """Return the items with commas between them."""
    words: Words = []
    for item in items:
        if words:
            words.append(", ")
        words.append(item)
    return words
