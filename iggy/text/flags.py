"""Kinds of title that score high without being funny research. These are rules of thumb."""

import regex
import simplemma

from iggy.text.normalise import normalise

FLAGS = ("editorial", "short", "language")

_FEWEST_WORDS = 4
_WORD = regex.compile(r"\p{L}[\p{L}\p{N}']*")
_OTHER_SCRIPT = regex.compile(r"[\p{L}--\p{Latin}]", regex.VERSION1)
_ENGLISH = regex.compile(r"the|of|and|for|with|on|to|from|by|is|are|at|its|how|what|why|between")
# Common small words of French, Spanish, Portuguese, Italian, German, Dutch and a few more.
_FOREIGN = regex.compile(
    r"de|la|le|les|des|du|et|un|une|dans|sur|pour|au|aux|el|los|las|del|en|y|una|por|para|con|da|"
    r"dos|das|em|na|nos|uma|e|il|della|delle|dei|di|nel|che|der|die|und|von|im|zur|zum|bei|mit|fur|"
    r"ein|eine|den|dem|ist|het|een|van|voor|och|av|og|w|z|dan|yang|ve"
)
_OPINION_KINDS = regex.compile(r"editorial|comment|letter|news|errat|book review|obituary", regex.I)
_OPINION = regex.compile(
    r"^(?:(?:guest |invited )?(?:editorial|commentary)|comments? on|(?:authors?'? ?s? )?reply|"
    r"news feature|response to|re:|letter to|"
    r"erratum|corrigendum|book reviews?|in memoriam|obituary)(?!\w)"
    r"|\b(?:a (?:reply|response|rejoinder) to|comment(?:s|ary)? on|"
    r"special issue|presidential address)\b"
)
_ADDRESSING = frozenset(["we", "you", "our", "your", "my", "let's", "we're", "you're", "it's"])
_LONGEST_CATCHPHRASE = 8


def flags_of(title: str, kind: str = "") -> list[str]:
    """`kind` is the record's own publication type, if it has one."""
    text = normalise(title, "clean")
    words = _WORD.findall(text)
    catchphrase = len(words) <= _LONGEST_CATCHPHRASE and ("!" in text or _ADDRESSING & set(words))
    holds = {
        "editorial": catchphrase or _OPINION_KINDS.search(kind) or _OPINION.search(text),
        "short": len(words) < _FEWEST_WORDS,
        "language": _is_foreign(words),
    }
    return [flag for flag in FLAGS if holds[flag]]


def _is_foreign(words: list[str]) -> bool:
    letters = "".join(words)
    if not letters.isascii() and len(_OTHER_SCRIPT.findall(letters)) > 0.3 * len(letters):
        return True
    english, foreign = (
        sum(bool(small.fullmatch(word)) for word in words) for small in (_ENGLISH, _FOREIGN)
    )
    if not words or (english and foreign < english + 2):
        return False
    long_words = [word for word in words if len(word) > 3] or words
    unknown = sum(not simplemma.is_known(word, lang="en") for word in long_words) / len(long_words)
    return unknown >= (0.3 if foreign else 0.75)
