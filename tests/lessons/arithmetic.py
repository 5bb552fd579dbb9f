"""Working a printed line again from its text alone, as a student with a calculator would."""

import math
import re

_NAMES = {
    "e": math.e,
    "ln": math.log,
    "tanh": math.tanh,
    "max": lambda *values: max(values),
    "sqrt": math.sqrt,
    "step": lambda net: int(net >= 0),
    "sign": lambda net: 1 if net >= 0 else -1,
}
_LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def evaluate(text):
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda raised: f"**({raised[0].translate(_LOWERED)})", text)
    for old, new in {"−": "-", "·": "*", "×": "*", "^": "**", "√": "sqrt"}.items():
        text = text.replace(old, new)
    return eval(text, {"__builtins__": {}}, _NAMES)


def worked_lines(text):
    """Each line's symbol, what its numbers come to, and its printed result."""
    for line in text.splitlines():
        if match := re.match(r"  (\S+) [=←] (.+ = .+?)(?:[,;] (?:so|which|taking) .*)?$", line):
            *stages, result = match[2].split(" = ")
            if re.search(r"[A-Za-zδθηΔ]", re.sub(r"\b(e|ln|tanh|max|step|sign)\b", "", stages[-1])):
                continue  # such as o7 = z7 = 0.42, or prose that begins with a symbol
            yield match[1], evaluate(stages[-1]), evaluate(result)
