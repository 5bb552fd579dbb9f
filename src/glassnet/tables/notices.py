"""Notices about a table that is read in parts: each is given once, with the parts' counts added up."""

from collections.abc import Callable, Iterator
from typing import Self

from glassnet.errors import counted


class Tally(str):
    """A notice with a count in it. What follows the count may quote the first case."""

    pieces: tuple[str, int, str, str]

    def __new__(cls, before: str, count: int, noun: str, after: str = ".") -> Self:
        notice = super().__new__(cls, f"{before} {counted(count, noun)}{after}")
        notice.pieces = before, int(count), noun, after
        return notice

    def __getnewargs__(self) -> tuple[str, int, str, str]:  # type: ignore[override]
        return self.pieces


class Notices:
    """Call it with each notice, and then go through it."""

    def __init__(self) -> None:
        self._by_subject: dict[object, str] = {}

    def __call__(self, notice: str) -> None:
        subject: object = notice
        if isinstance(notice, Tally):
            before, count, noun, _ = notice.pieces
            if isinstance(earlier := self._by_subject.get(subject := (before, noun)), Tally):
                notice = Tally(before, earlier.pieces[1] + count, noun, earlier.pieces[3])
        self._by_subject[subject] = notice

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_subject.values())

    def give_to(self, notify: Callable[[str], None]) -> None:
        for notice in self:
            notify(notice)
