"""Any text as ASCII that pdfLaTeX can set with its standard fonts, and in which nothing is a command."""

import re
import unicodedata
from functools import cache

CODE_POINT_MACRO = (
    r'\providecommand\codepoint[1]{\ifnum\ifdefined\Umathcode\iffontchar\font\string"#1 1\else0\fi'
    r'\else0\fi=1 \char\string"#1\relax\else\texttt{\scriptsize[U+#1]}\fi}'
)
"""Sets a character where LuaLaTeX or XeLaTeX has it in the font, and otherwise gives its code point."""
CODE_POINT_WIDTH = 7
"""In characters of ordinary text."""

_UNBROKEN = 14
"""A word may be broken after this many characters, since a model's can be wider than a page."""

_GREEK = (
    "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi - pi rho varsigma sigma tau "
    "upsilon varphi chi psi omega"
)
_MATHS = {
    **{chr(ord("α") + index): name for index, name in enumerate(_GREEK.split()) if name != "-"},
    "Γ": "Gamma", "Δ": "Delta", "Θ": "Theta", "Λ": "Lambda", "Ξ": "Xi", "Π": "Pi", "Σ": "Sigma",
    "Υ": "Upsilon", "Φ": "Phi", "Ψ": "Psi", "Ω": "Omega", "µ": "mu", "‖": "|", "×": "times", "÷": "div",
    "±": "pm", "·": "cdot", "•": "bullet", "≤": "leq", "≥": "geq", "≠": "neq", "≈": "approx", "≡": "equiv",
    "∞": "infty", "√": "surd", "∑": "sum", "∏": "prod", "∫": "int", "∂": "partial", "∇": "nabla", "∈": "in",
    "∉": "notin", "⊂": "subset", "⊆": "subseteq", "∪": "cup", "∩": "cap", "∅": "emptyset", "∀": "forall",
    "∃": "exists", "¬": "neg", "→": "rightarrow", "←": "leftarrow", "↔": "leftrightarrow", "↑": "uparrow",
    "↓": "downarrow", "⇒": "Rightarrow", "⟨": "langle", "⟩": "rangle",
}  # fmt: skip
_LETTERS = {
    "ß": "ss", "æ": "ae", "Æ": "AE", "œ": "oe", "Œ": "OE", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "ı": "i",
    "\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "<": "textless", ">": "textgreater",
    "|": "textbar", "`": "textasciigrave", "–": "textendash", "—": "textemdash", "…": "dots",
    "“": "textquotedblleft", "”": "textquotedblright", "‘": "textquoteleft", "’": "textquoteright",
    "¡": "textexclamdown", "¿": "textquestiondown", "£": "pounds", "€": "texteuro", "©": "copyright",
    "§": "S",
}  # fmt: skip
_SPELLINGS = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"$\\{name}$" for character, name in _MATHS.items()},
    **{character: f"\\{name}{{}}" for character, name in _LETTERS.items()},
    # Greek letters that look like Latin ones have no command.
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧ", "ABEZHIKMNOPTX", strict=True)),
    "ο": "$o$", "−": "$-$", "′": "$'$", "°": r"$^\circ$", "¹": "$^1$", "²": "$^2$", "³": "$^3$",
    # After a row's \\, LaTeX would read these two as its options.
    "[": "{[}", "*": "{*}",
    # The standard text font has no straight quotation mark, and babel may make it a command.
    '"': r"\texttt{\char34}",
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d", "\u0327": "c",
}  # fmt: skip


def to_tex(text: str, *, unknown: str = r"\codepoint{%04X}", breakable: bool = True) -> str:
    """One line. `unknown` is the format for the code point of a character that has no spelling."""
    pieces, unbroken = [], 0
    for character in one_line(text):
        unbroken = 0 if character == " " else unbroken + width(character)
        if breakable and unbroken > _UNBROKEN:
            pieces.append(r"\allowbreak{}")
            unbroken = width(character)
        pieces.append(_spelling(character) or unknown % ord(character))
    # Doubled, these would join into a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", "".join(pieces))


def one_line(text: str) -> str:
    return re.sub(r"[ \t\n\r\f\v\xa0]+", " ", unicodedata.normalize("NFC", text)).strip(" ")


def width(text: str) -> int:
    """Roughly, in characters of ordinary text."""
    return sum(1 if _spelling(character) else CODE_POINT_WIDTH for character in text)


def needs_code_points(text: str) -> bool:
    return not all(map(_spelling, one_line(text)))


@cache
def _spelling(character: str) -> str | None:
    if character in _SPELLINGS or " " <= character <= "~":
        return _SPELLINGS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and len(marks) == 1 and marks[0] in _ACCENTS:
        accent = _ACCENTS[marks[0]]
        base = f"\\{letter}" if letter in "ij" and accent not in "cd" else letter  # without its dot
        return f"\\{accent}{{{base}}}"
    return None
