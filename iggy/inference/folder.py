"""The model folder. docs/formats.md describes it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors.numpy
import safetensors.torch
import transformers
from torch import nn

from iggy.encoders.device import choose_device
from iggy.encoders.loading import load_config
from iggy.encoders.onednn import use_onednn
from iggy.features.extractor import FeatureExtractor
from iggy.inference.card import model_card
from iggy.inference.inputs import CueInput, EmbeddingInput, Input, TokenInput, WordInput
from iggy.inference.item_inputs import BlockInput, ItemInput
from iggy.inference.loading import open_model
from iggy.inference.manifest import FORMAT, MANIFEST, SHIPPED, WEIGHTS
from iggy.inference.preferences import PreferenceModel
from iggy.inference.scorer import Classifier, Scorer
from iggy.inference.screen import Screen
from iggy.models.fine_tuned import FineTuned
from iggy.models.forest import Forest
from iggy.models.fusion import Fusion
from iggy.models.kernel_head import KernelHead
from iggy.models.linear import CueRegression, WordRegression
from iggy.models.perceptron import Perceptron
from iggy.preference.counting import Counted
from iggy.preference.gppl import GPPL
from iggy.storage.atomic import atomic_folder, write_json, write_text
from iggy.storage.digest import folder_listing

__all__ = ["FORMAT", "MANIFEST", "SHIPPED", "assemble", "load_model", "save_model"]

_BACKGROUND = "background.safetensors"

# A folder chooses from these by name, so that it can never name code to run.
_NETWORKS: dict[str, Callable[..., nn.Module]] = {
    "perceptron": Perceptron,
    "fusion": Fusion,
    "fine_tuned": FineTuned,
    "word_regression": WordRegression,
    "cue_regression": CueRegression,
    "forest": Forest,
    "kernel": KernelHead,
    "gppl": GPPL,
    "counting": Counted,
}
_SCORERS = {"gppl": PreferenceModel, "counting": Scorer}  # The others are classifiers.
_INPUTS: dict[str, type[Input]] = {
    "features": FeatureExtractor,
    "embedding": EmbeddingInput,
    "tokens": TokenInput,
    "words": WordInput,
    "cues": CueInput,
    "vectors": BlockInput,
    "item": ItemInput,
}


def save_model(model: Scorer, folder: Path) -> None:
    with atomic_folder(folder) as draft:
        inputs = {name: part.save(draft) for name, part in model.inputs.items()}
        if isinstance(model, Screen):
            model.save_weights(draft)
        else:
            safetensors.torch.save_model(model.network, str(draft / WEIGHTS))
        safetensors.numpy.save_file(model.background, draft / _BACKGROUND)
        manifest = {
            "format": FORMAT,
            "architecture": model.architecture,
            "shape": model.shape,
            "text": model.text_mode,
            "inputs": inputs,
            "provenance": model.provenance,
            "files": folder_listing(draft),
        }
        write_json(draft / MANIFEST, manifest)
        write_text(draft / "README.md", model_card(model.provenance))


def load_model(path: Path, device: str = "auto") -> Scorer:
    """`path` is a model folder, or a run folder that holds one."""
    return open_model(Path(path), device)


def assemble(folder: Path, manifest: dict[str, Any], device_name: str) -> Scorer:
    device = choose_device(device_name)
    arguments = dict(manifest["shape"])
    if manifest["architecture"] == "fine_tuned":
        config = load_config(folder / TokenInput.FOLDER)
        encoder = transformers.AutoModel.from_config(config, trust_remote_code=False)
        use_onednn(encoder)
        arguments["encoder"] = encoder.float()
    network = _NETWORKS[manifest["architecture"]](**arguments)
    try:
        safetensors.torch.load_model(network, folder / WEIGHTS)
    except RuntimeError as error:
        raise ValueError("its sizes do not fit the weights") from error
    return _SCORERS.get(manifest["architecture"], Classifier)(
        architecture=manifest["architecture"],
        shape=manifest["shape"],
        network=network,
        inputs={k: _INPUTS[k].load(folder, v, device) for k, v in manifest["inputs"].items()},
        text_mode=manifest["text"],
        device=device,
        background=safetensors.numpy.load_file(folder / _BACKGROUND),
        provenance=manifest["provenance"],
    )
