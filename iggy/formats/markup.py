"""LaTeX and HTML in exported titles, as a person would read them."""

import html.entities
import re
from functools import cache
from typing import Any

_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]\w{1,30});")
# Only the tags that publishers use, so that "x<y and y>z" or a title about <canvas> stays whole.
_TAG = re.compile(
    r"</?(?:[ibup]|em|strong|su[bp]|inf|scp?|span|italic|bold|it|tt|font|small|br|div|title|ovl"
    r"|(?:inline-|disp-)?formula|tex(?:-math)?|alternatives|named-content|underline|monospace"
    r"|math|m[inos]|mrow|mtext|msu[bp]|msubsup|mfrac|(?:mml|jats|ce):[\w-]+|a(?=\s+href|>))"
    r"""(?:\s+[\w:-]+\s*=\s*(?:"[^"<>]*"|'[^'<>]*'|[^\s"'<>]+))*\s*/?>""",
    re.IGNORECASE,
)
_MATHS = re.compile(r"(?<!\\)\$\$?([^$]{1,300}?)(?<!\\)\$\$?(?!\d)")
_MACRO = re.compile(r"\\([A-Za-z]+)(\s*\{)?")
_ESCAPE = re.compile(r"""\\["'`^~=.]\s*[{\\A-Za-z]|\\[%&$#_(]""")
_SCRIPT = re.compile(r"(?<!\\)([_^])(?:\{([^{}]*)\}|([^\s{}\\]))")
_SCRIPTS = {
    "^": str.maketrans("0123456789+-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"),
    "_": str.maketrans("0123456789+-", "₀₁₂₃₄₅₆₇₈₉₊₋"),
}
_SWITCHES = {
    "bf", "cal", "em", "it", "rm", "sc", "sf", "sl", "tt", "bfseries", "itshape", "scshape",
    "upshape", "small", "large", "relax", "protect", "displaystyle", "xspace",
}  # fmt: skip
_LONGEST_LATEX = 5000


def readable(text: str) -> str:
    """For formats that may hold either. A plain %, $, & or backslash stays."""
    if "&" in text:
        for _ in range(2):  # Some exports escape twice.
            text = _ENTITY.sub(lambda entity: _character(entity[0]), text)
    if "<" in text:
        text = _TAG.sub(lambda tag: " " * tag[0].lower().startswith(("<br", "</p")), text)
    if ("\\" in text or "$" in text) and _holds_latex(text):
        text = from_latex(
            text.replace("~", r"\textasciitilde{}").replace(r"\\textasciitilde{}", r"\~")
        )
    return " ".join(text.split())


def from_latex(text: str) -> str:
    """For text that is known to be LaTeX, though people leave % and $ unescaped in it."""
    if len(text) > _LONGEST_LATEX or not re.search(r"[\\$~]|--|``|''", text):
        return " ".join(text.replace("{", "").replace("}", "").split())
    parts, done = [], 0
    for maths in filter(_is_maths, _MATHS.finditer(text)):
        parts += [_escaped(text[done : maths.start()]), "{", _SCRIPT.sub(_script, maths[1]), "}"]
        done = maths.end()
    source = re.sub(r"(?<!\\)[%&#]", r"\\\g<0>", "".join([*parts, _escaped(text[done:])]))
    try:
        text = _converter().latex_to_text(_MACRO.sub(_known_form, source))
    except (
        Exception
    ):  # On broken LaTeX, pylatexenc fails in many ways. The source is still legible.
        text = text.replace("{", "").replace("}", "")
    return " ".join(text.replace("\u00ad", "").split())


def _character(entity: str) -> str:
    # `unescape` would also read the start of an unknown name, such as the &not of &nothing;.
    known = entity[1] == "#" or entity[1:] in html.entities.html5
    return html.unescape(entity) if known else entity


def _holds_latex(text: str) -> bool:
    return bool(
        _ESCAPE.search(text)
        or any(map(_is_maths, _MATHS.finditer(text)))
        or any(
            brace or name in _SWITCHES or _is_known(name) for name, brace in _MACRO.findall(text)
        )
    )


def _is_maths(match: re.Match[str]) -> bool:
    """Or else two dollar signs: "from $5 to US$ 9"."""
    inside, text = match[1], match.string
    if re.search(r"\\[A-Za-z]|[_^]", inside):
        return True
    around = text[match.start() - 1 : match.start()] + text[match.end() : match.end() + 1]
    in_words = any(map(str.isalnum, around)) and " " in inside
    return inside == inside.strip() and not in_words


def _escaped(text: str) -> str:
    return re.sub(r"(?<!\\)\$", r"\\$", text)


def _script(match: re.Match[str]) -> str:
    mark, content = match[1], match[2] or match[3] or ""
    if re.fullmatch(r"[0-9+-]*", content):
        return content.translate(_SCRIPTS[mark])
    return f"{'^' * (mark == '^')}{{{content}}}"


def _known_form(match: re.Match[str]) -> str:
    """pylatexenc drops a macro that it does not know, which may be the very subject of a title."""
    name, brace = match[1], match[2] or ""
    if name in _SWITCHES or _is_known(name):
        return match[0]
    return (
        brace.strip() if brace and not match.string.startswith("}", match.end()) else name + brace
    )


def _is_known(macro: str) -> bool:
    return _converter().latex_context.get_macro_spec(macro) is not None


@cache
def _converter() -> Any:
    from pylatexenc.latex2text import LatexNodes2Text

    return LatexNodes2Text(strict_latex_spaces={"between-latex-constructs": True})
