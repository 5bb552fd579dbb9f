"""A whole LaTeX document, for any engine, with no package beyond a basic installation's."""

import re
import unicodedata

from glassnet.lessons.document import Document, Line, Note
from glassnet.lessons.notation import Expression, Term
from glassnet.lessons.output.typesetting import Typesetter

_GREEK = {"δ": "delta", "Δ": "Delta", "η": "eta", "θ": "theta", "μ": "mu", "σ": "sigma", "α": "alpha", "Σ": "Sigma"}
_MATH = {letter: f"\\{name} " for letter, name in _GREEK.items()} | {
    "′": "'",
    "−": "-",
    "·": r"\cdot ",
    "×": r"\times ",
    "→": r"\to ",
    "≥": r"\ge ",
    "≤": r"\le ",
    "∂": r"\partial ",
    "½": r"\frac12 ",
}
_TEXT = {
    **{special: f"\\{special}" for special in "#$%&_{}"},
    **{special: f"${special}$" for special in "<>|"},
    **{special: f"{{{special}}}" for special in "[]`"},  # or they could open an option, or make a ligature
    **{character: f"${command}$" for character, command in _MATH.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
}
# What pdfLaTeX's default fonts have, besides ASCII.
_PLAIN = set("ßæÆøØœŒłŁ–—‘’“”…°§¿¡£€©")
_ACCENTS = set("\u0300\u0301\u0302\u0303\u0306\u0307\u0308\u030a\u030b\u030c\u0327")

_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath}
\usepackage{iftex}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\raggedright
\newcommand{\worked}[1]{{\leftskip=1em\hangindent=2.5em\lineskip=4pt\lineskiplimit=4pt #1\par}}"""


class _Latex(Typesetter):
    """Writes formulas as LaTeX."""

    minus = "-"
    times = r" \cdot "
    arrow = r"\leftarrow"

    def escaped(self, text: str) -> str:
        text = "".join(_TEXT.get(character, character) for character in unicodedata.normalize("NFC", text))
        # A run of underscores is a blank to write on.
        text = re.sub(r"(\\_){5,}", lambda blank: rf"\rule{{{len(blank[0]) // 4}em}}{{0.4pt}}", text)
        return re.sub("-(?=-)", "-{}", text)  # or two hyphens would make a dash

    def inline(self, formula: str) -> str:
        return f"${formula}$"

    def symbol(self, term: Term) -> str:
        latex = _math_name(term.name)
        if term.index:
            latex += f"_{{{_math_name(term.index)}}}"
        if term.superscript.isdigit():
            latex += f"^{{({term.superscript})}}"
        elif term.superscript:
            latex += f"^{{{_math_name(term.superscript)}}}"
        return latex

    def raised(self, base: str, exponent: str, is_simple: bool) -> str:
        return f"{base}^{{{exponent}}}"

    def call(self, function: str, arguments: str) -> str:
        return rf"\sqrt{{{arguments}}}" if function == "√" else f"{_math_name(function)}({arguments})"

    def fraction(self, numerator: Expression, denominator: Expression, with_numbers: bool) -> str:
        # A built-up fraction cannot break across lines.
        if len(Typesetter(self.digits).formula(numerator, with_numbers)) > 60:
            return super().fraction(numerator, denominator, with_numbers)
        top = self.formula(numerator, with_numbers)
        bottom = self.formula(denominator, with_numbers)
        return rf"\dfrac{{{top}}}{{{bottom}}}"

    def scientific(self, mantissa: str, power: str) -> str:
        return rf"{mantissa} \times {power}"


def _math_name(name: str) -> str:
    """Return a name for math mode: a word upright, and a Greek letter as its command."""
    letters = name.removesuffix("′")
    if len(letters) > 1 and letters.isascii() and letters.isalpha():
        prime = "'" if name.endswith("′") else ""
        return rf"\mathrm{{{letters}}}{prime}"
    return "".join(_MATH.get(character, character) for character in name).strip()


def as_latex(document: Document) -> str:
    """Return the source of a whole LaTeX document."""
    typesetter = _Latex(document.digits)
    parts = [rf"{{\LARGE\bfseries {typesetter.escaped(document.title)}\par}}", typesetter.escaped(document.subtitle)]
    for chapter, section in document.outline():
        if chapter:
            parts.append(r"\filbreak")  # keeps a chapter on one page, if it fits on one
            parts.append(rf"\subsection*{{{typesetter.escaped(chapter)}}}")
        if section.title:
            parts.append(rf"\subsubsection*{{{typesetter.escaped(section.title)}}}")
        for block in section.blocks:
            if isinstance(block, Note):
                parts.append(typesetter.words(block.words))
            elif isinstance(block, Line):
                parts.append(rf"\worked{{{typesetter.line(block)}}}")
    body = "\n\n".join(filter(None, parts))
    return "\n".join(
        [_PREAMBLE, *_missing_character_declarations(body), r"\begin{document}", body, r"\end{document}", ""]
    )


def _missing_character_declarations(body: str) -> list[str]:
    """Declare each character that pdfLaTeX has no font for, and would stop at, to be shown by its code."""
    codes = [f"{ord(character):04X}" for character in sorted(set(body)) if not _is_in_default_fonts(character)]
    declared = [rf"\DeclareUnicodeCharacter{{{code}}}{{\texttt{{[U+{code}]}}}}" for code in codes]
    if not declared:
        return []
    return [r"\ifPDFTeX", *declared, r"\fi"]


def _is_in_default_fonts(character: str) -> bool:
    accents = unicodedata.normalize("NFD", character)[1:]
    is_accented = ord(character) < 0x180 and accents in _ACCENTS
    return character.isascii() or character in _PLAIN or is_accented
