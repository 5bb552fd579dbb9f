"""Problem files: the user's own, and those that come with the package."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from glassnet.errors import GlassnetError, suggestion
from glassnet.io.files import decode, detect_encoding
from glassnet.lessons.parsing import KEYS
from glassnet.serialization.destinations import as_path

_BUILT_IN = files("glassnet.lessons") / "problems"
# What a word processor, a PDF or a Python habit makes of TOML.
_TYPOGRAPHY = str.maketrans("−–“”„‘’\u00a0\u202f\u3000", '--"""\'\'   ')
_TYPOS = re.compile(
    r"""
      (?P<string_or_comment> "[^"\n]*" | '[^'\n]*' | \#.* )
    | (?<![\w.]) (?P<leading_point> \.\d )
    | (?P<trailing_point> \d\. ) (?![\w.])
    | \b (?P<boolean> True | False ) \b
    """,
    re.VERBOSE,
)


def built_in_names() -> list[str]:
    return sorted(each.name.removesuffix(".toml") for each in _BUILT_IN.iterdir() if each.name.endswith(".toml"))


def read_built_in(name: str) -> dict[str, Any]:
    return tomllib.loads((_BUILT_IN / f"{name}.toml").read_text("utf-8"))


def problem_text(name: str | Path) -> str:
    """Return the text of the file of that name, or if there is none of the built-in problem."""
    path = as_path(name)
    if not path.exists() or path.is_dir():
        if str(name) not in built_in_names():
            hint = "check its name and folder" if path.suffix else suggestion(name, built_in_names(), most=20)
            raise GlassnetError(f"there is no problem file {str(name)!r}; {hint}")
        return (_BUILT_IN / f"{name}.toml").read_text("utf-8")
    try:
        data = path.read_bytes()
        return decode(data, detect_encoding(data))
    except UnicodeError:
        raise GlassnetError(f"{name} is not text in UTF-8; a problem file is TOML") from None


def read_keys(name: str | Path) -> dict[str, Any]:
    """Return a problem's keys. By default its title is the file's name, and its source the opening comment."""
    text = problem_text(name)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        table = _parse_leniently(text, name)
    _move_keys_out_of_layers(table, name)
    first_comment = re.match(r"\s*#+(.*)", text)
    defaults = {"title": Path(name).stem, "source": first_comment[1] if first_comment else ""}
    return defaults | table


def _move_keys_out_of_layers(table: dict[str, Any], name: str | Path) -> None:
    """Move the problem's own keys to the top. TOML gives one that is typed at the end of the file to the last layer."""
    layers = table.get("layers")
    if not isinstance(layers, list):
        return
    for layer in layers:
        if not isinstance(layer, dict):
            continue
        for key in sorted(layer.keys() & set(KEYS)):
            if key in table:
                raise GlassnetError(f"{name}: {key!r} is given twice; remove one")
            table[key] = layer.pop(key)


def _parse_leniently(text: str, name: str | Path) -> dict[str, Any]:
    """Parse TOML after fixing common typos. If it is still invalid, raise an error that quotes the line."""
    fixed = _TYPOS.sub(_fix_typo, text.translate(_TYPOGRAPHY))
    try:
        return tomllib.loads(fixed)
    except tomllib.TOMLDecodeError as error:
        line = _line_of_error(text, error)
        raise GlassnetError(f"{name} is not valid TOML: {error}, in {line[:60]!r}{_syntax_hint(line)}") from None


def _fix_typo(match: re.Match[str]) -> str:
    """Turn .5 into 0.5, 5. into 5.0 and True into true. Strings and comments are left as they are."""
    if match["leading_point"]:
        return f"0{match[0]}"
    if match["trailing_point"]:
        return f"{match[0]}0"
    if match["boolean"]:
        return match[0].lower()
    return match[0]


def _line_of_error(text: str, error: tomllib.TOMLDecodeError) -> str:
    """Return the line that the error names, or else the last."""
    place = re.search(r"at line (\d+)", str(error))
    if place:
        return text.split("\n")[int(place[1]) - 1].strip()
    return text.strip().split("\n")[-1].strip()


def _syntax_hint(line: str) -> str:
    """Return the likely cure for an invalid line, to end an error message with, or ""."""
    if re.search(r"=\s*-?\d+,\d", line):
        return "; write decimals with a point"
    if re.search(r"=\s*[A-Za-z]|\d/\d", line):
        return '; put words and fractions in quotes, as in "sigmoid" and "1/3"'
    if line == "[layers]":
        return "; head each layer with [[layers]]"
    return ""
