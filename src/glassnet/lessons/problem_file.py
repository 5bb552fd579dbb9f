"""Problem files: the user's own, and those that come with the package."""

import re
import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from glassnet.errors import GlassnetError, suggestion
from glassnet.io.files import decode, detect_encoding
from glassnet.lessons.checking import KEYS

_BUILT_IN = files("glassnet.lessons") / "problems"
# What a word processor, a PDF or a Python habit makes of TOML.
_TYPOGRAPHY = str.maketrans("−–“”„‘’\u00a0\u202f\u3000", '--"""\'\'   ')
_SLIPS = re.compile(r"""("[^"\n]*"|'[^'\n]*'|#.*)|(?<![\w.])(\.\d)|(\d\.)(?![\w.])|\b(True|False)\b""")


def built_in_names() -> list[str]:
    return sorted(each.name.removesuffix(".toml") for each in _BUILT_IN.iterdir() if each.name.endswith(".toml"))


def read_built_in(name: str) -> dict[str, Any]:
    return tomllib.loads((_BUILT_IN / f"{name}.toml").read_text("utf-8"))


def problem_text(name: str | Path) -> str:
    """A file of that name comes before a built-in problem."""
    path = Path(name)
    if not path.exists() or path.is_dir():
        if str(name) not in built_in_names():
            hint = "check its name and folder" if path.suffix else suggestion(name, built_in_names(), most=20)
            raise GlassnetError(f"there is no problem file {str(name)!r}; {hint}")
        return (_BUILT_IN / f"{name}.toml").read_text("utf-8")
    try:
        data = path.read_bytes()
        return decode(data, detect_encoding(data))
    except UnicodeError:
        raise GlassnetError(f"{name} is not text; a problem file is TOML") from None


def read_keys(name: str | Path) -> dict[str, Any]:
    text = problem_text(name)
    try:
        table = tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        table = _read_mended(text, name)
    layers = table.get("layers")
    for layer in layers if isinstance(layers, list) else []:
        # TOML gives a key that is typed at the end of the file to the last layer.
        for key in sorted(layer.keys() & set(KEYS)) if isinstance(layer, dict) else ():
            if key in table:
                raise GlassnetError(f"{name}: {key!r} is given twice; remove one")
            table[key] = layer.pop(key)
    heading = re.match(r"\s*#+(.*)", text)
    return {"title": Path(name).stem, "source": heading[1] if heading else ""} | table


def _read_mended(text: str, name: str | Path) -> dict[str, Any]:
    def mend(slip: re.Match[str]) -> str:
        return slip[1] or (f"0{slip[2]}" if slip[2] else f"{slip[3]}0" if slip[3] else slip[4].lower())

    try:
        return tomllib.loads(_SLIPS.sub(mend, text.translate(_TYPOGRAPHY)))
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = (text.split("\n")[int(place[1]) - 1] if place else text.strip().rsplit("\n")[-1]).strip()
        raise GlassnetError(f"{name} is not valid TOML: {error}, in {line[:60]!r}{_cure(line)}") from None


def _cure(line: str) -> str:
    if re.search(r"=\s*-?\d+,\d", line):
        return "; write decimals with a point"
    if re.search(r"=\s*[A-Za-z]|\d/\d", line):
        return '; put words and fractions in quotes, as in "sigmoid" and "1/3"'
    return "; head each layer with [[layers]]" if line == "[layers]" else ""
