"""Encoders on the Hugging Face hub, pinned to a commit."""

from pathlib import Path

import huggingface_hub as hub

from iggy.encoders.files import SETUP_FILES, has_tokenizer, has_weights
from iggy.errors import IggyError, first_line


def pin_revision(name: str, revision: str | None) -> str:
    """The commit that a branch or tag stands for. Offline, the one in the hub's cache."""
    try:
        config = hub.hf_hub_download(name, "config.json", revision=revision)
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        raise _unreachable(name, error) from error
    return Path(config).parent.name


def download(name: str, commit: str) -> Path:
    """The folder of that commit, with no request if it is already here."""
    config = hub.try_to_load_from_cache(name, "config.json", revision=commit)
    if isinstance(config, str):
        folder = Path(config).parent
        if has_weights(folder) and has_tokenizer(folder):
            return folder
    for weights in ("model*.safetensors", "pytorch_model*.bin"):
        try:
            folder = Path(
                hub.snapshot_download(
                    name,
                    revision=commit,
                    allow_patterns=[*SETUP_FILES, weights],
                    ignore_patterns=["*/*"],
                )
            )
        except Exception as error:
            raise _unreachable(name, error) from error
        if has_weights(folder):
            return folder
    raise IggyError(f"The encoder {name} has no PyTorch weights on the hub.")


def _unreachable(name: str, error: Exception) -> IggyError:
    return IggyError(
        f"The encoder {name} is not a local folder, and the Hugging Face hub did not serve it "
        f"({first_line(error.__cause__ or error)})."
    )
