"""For a machine with no hub and no data: encoders of the real shapes, and titles of real length."""

import random
import string
from pathlib import Path

import tokenizers
import torch
import transformers

from iggy.resources.resource import SAMPLE_FOLDER
from iggy.storage.artifacts import Artifact
from iggy.text.words import split_words

NOTE = (
    "Stand-in: the encoders have random weights, and the titles are strings of the built-in "
    "sample's words, cut into 20 pieces on average like real ones."
)
_MINI = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
_SHAPES = {
    "general": lambda: transformers.BertForPreTraining(transformers.BertConfig()),
    "causal": lambda: transformers.GPT2LMHeadModel(transformers.GPT2Config()),
    "sentence": lambda: transformers.MPNetModel(transformers.MPNetConfig()),
    "quick": lambda: transformers.BertModel(transformers.BertConfig(**_MINI)),
}
_SPECIAL = ("pad", "unk", "cls", "sep", "mask", "bos")


def _words() -> list[str]:
    text = (SAMPLE_FOLDER / "science_titles.txt").read_text(encoding="utf-8")
    return sorted({word for word in split_words(text.lower()) if word.isalpha()})


def titles(count: int) -> list[str]:
    """A quarter of the words get an ending, which is a piece of its own."""
    draw, words = random.Random(0), _words()
    lengths = (max(2, round(draw.gammavariate(7, 16 / 7))) for _ in range(count))
    return [
        " ".join(word + "q" * (draw.random() < 0.25) for word in draw.choices(words, k=length))
        for length in lengths
    ]


def encoder(slot: str, scratch: Path) -> Artifact:
    folder = scratch / slot
    if not folder.exists():
        torch.manual_seed(0)
        _SHAPES[slot]().save_pretrained(folder)
        _tokenizer().save_pretrained(folder)
        # Under the name that minicons' older transformers knows too.
        file = folder / "tokenizer_config.json"
        file.write_text(file.read_text().replace("TokenizersBackend", "PreTrainedTokenizerFast"))
    return Artifact(folder, slot)


def _tokenizer() -> transformers.PreTrainedTokenizerFast:
    special = {f"{name}_token": f"[{name.upper()}]" for name in _SPECIAL}
    endings = [f"##{letter}" for letter in string.ascii_lowercase]
    vocabulary = {piece: at for at, piece in enumerate([*special.values(), *endings, *_words()])}
    pieces = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocabulary, unk_token="[UNK]"))
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    pieces.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=pieces, model_input_names=["input_ids", "attention_mask"], **special
    )
