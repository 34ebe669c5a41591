"""Open a model folder, importing torch only for a model that needs it."""

from pathlib import Path

from iggy.inference.manifest import model_folder, open_manifest
from iggy.inference.scorer import Scorer
from iggy.inference.screen import Screen


def open_model(model: str | Path, device: str) -> Scorer:
    folder = model_folder(model)
    with open_manifest(folder) as manifest:
        if manifest["architecture"] == Screen.ARCHITECTURE:
            return Screen.load(folder, manifest)
        from iggy.inference.folder import assemble

        return assemble(folder, manifest, device)
