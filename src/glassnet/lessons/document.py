"""What is to be shown, before it has a format."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TypeAlias

from glassnet.lessons.notation import Expression, Term

# Text, which is always escaped, and formulas. A `Term` with a name and a value is written as "name = value".
Words: TypeAlias = list[str | Expression]


@dataclass(frozen=True)
class Line:
    """result = formula = the formula's numbers = the result's value"""

    result: Term
    formula: Expression
    replaces: bool = False  # written with ←
    remark: Words = field(default_factory=list)


@dataclass(frozen=True)
class Note:
    words: Words


@dataclass(frozen=True)
class DrawnLayer:
    title: str
    neurons: list[tuple[int, Term]]  # those that are shown: their numbers, and the symbols of their outputs
    left_out: int


@dataclass(frozen=True)
class Drawing:
    """A network. Formats with no pictures pass over it."""

    columns: list[DrawnLayer]
    weights: dict[tuple[int, int], Term]
    biases: dict[int, Term]


Block: TypeAlias = Line | Note | Drawing


@dataclass(frozen=True)
class Section:
    chapter: str  # shared by neighbouring sections
    title: str
    blocks: list[Block]
    is_fresh: bool = False  # the neurons' values from earlier sections no longer hold

    @property
    def lines(self) -> list[Line]:
        return [block for block in self.blocks if isinstance(block, Line)]


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    sections: list[Section]
    digits: int = 4

    def outline(self) -> Iterator[tuple[str, Section]]:
        """Each section, with its chapter if it is the first in that."""
        last = None
        for section in self.sections:
            yield ("" if section.chapter == last else section.chapter), section
            last = section.chapter


def note(*words: str | Expression) -> Note:
    return Note(list(words))


def series(items: Iterable[str | Expression]) -> Words:
    """With commas between."""
    return [word for item in items for word in (", ", item)][1:]
