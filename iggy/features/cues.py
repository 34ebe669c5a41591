"""Surface facts about a text: the paper's simple baselines, and the typography that leaks."""

from collections.abc import Callable

from iggy.text.words import split_words


def _is_title_case(text: str) -> bool:
    # Short words stay in lower case in most house styles.
    long_words = [word for word in split_words(text)[1:] if len(word) > 3 and word.isalpha()]
    return sum(word[0].isupper() for word in long_words) > 0.75 * len(long_words)


CUES: dict[str, Callable[[str], float]] = {
    "length": lambda text: len(split_words(text)),
    "longest_word": lambda text: max(map(len, split_words(text)), default=0),
    "question_mark": lambda text: "?" in text,
    "colon": lambda text: ":" in text,
    "full_stop": lambda text: text.endswith("."),
    "title_case": _is_title_case,
    "non_ascii": lambda text: not text.isascii(),
}
