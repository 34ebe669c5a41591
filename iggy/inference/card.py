"""The model card, generated from what a run recorded."""

from pathlib import Path
from typing import Any

from jinja2 import StrictUndefined, Template

from iggy.text.normalise import MAX_CHARACTERS, MAX_WORDS


def model_card(provenance: dict[str, Any]) -> str:
    source = Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")
    template = Template(
        source, trim_blocks=True, keep_trailing_newline=True, undefined=StrictUndefined
    )
    return template.render(**provenance, max_words=MAX_WORDS, max_characters=MAX_CHARACTERS)
