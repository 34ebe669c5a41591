"""Encoders on the Hugging Face hub, pinned to a commit."""

from contextlib import suppress
from pathlib import Path

import huggingface_hub as hub

from iggy.encoders.files import SETUP_FILES, has_tokenizer, has_weights
from iggy.errors import IggyError, first_line

TIMEOUT_SECONDS = 20


def pin_revision(name: str, revision: str | None) -> str:
    """The commit that a branch or tag stands for. Offline, the one in the hub's cache."""
    config: Path | str | None
    try:
        # Ask once first: a download would go on retrying a silent server for minutes.
        address = hub.hf_hub_url(name, "config.json", revision=revision)
        hub.get_hf_file_metadata(address, timeout=TIMEOUT_SECONDS)
        config = hub.hf_hub_download(name, "config.json", revision=revision)
    except Exception as error:  # The hub's errors share no base class with its HTTP client's.
        config = _cached_config(name, revision)
        if config is None:
            raise _unreachable(name, error) from error
    return Path(config).parent.name


def download(name: str, commit: str) -> Path:
    """The folder of that commit, with no request if it is already here."""
    config = _cached_config(name, commit)
    if config and has_weights(config.parent) and has_tokenizer(config.parent):
        return config.parent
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


def _cached_config(name: str, revision: str | None) -> Path | None:
    with suppress(ValueError):  # A mistyped path is no valid name.
        config = hub.try_to_load_from_cache(name, "config.json", revision=revision)
        return Path(config) if isinstance(config, str) else None
    return None


def _unreachable(name: str, error: Exception) -> IggyError:
    return IggyError(
        f"The encoder {name} is not a local folder, and the Hugging Face hub did not serve it "
        f"({first_line(error.__cause__ or error)})."
    )
