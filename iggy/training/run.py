"""One training run: check everything, fit each fold, write the run folder."""

import logging
import shutil
import time
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import DictConfig

from iggy.data.labelled import LabelledTitles
from iggy.data.splits import Fold, Splitter
from iggy.encoders.device import choose_device
from iggy.evaluation.classification import classification_metrics
from iggy.inference import run_folder
from iggy.inference.classifier import Classifier, report_truncation
from iggy.inference.folder import MANIFEST, save_model
from iggy.inference.run_folder import Predictions
from iggy.storage.atomic import write_json, write_text
from iggy.text.normalise import normalise
from iggy.training.baselines import BaselineLearner
from iggy.training.fitting import Fitter
from iggy.training.learner import Learner
from iggy.training.neural import NeuralLearner
from iggy.training.provenance import environment, peak_memory_gb
from iggy.training.settings import NeuralModel, SplitSettings, TrainSettings, parse_settings
from iggy.training.supplies import Supplies
from iggy.training.workspace import workspace

log = logging.getLogger(__name__)


def train(config: DictConfig, folder: Path) -> tuple[dict[str, Any], Classifier | None]:
    """Returns what `metrics.json` holds, and the saved model."""
    started = time.monotonic()
    settings = parse_settings(TrainSettings, config)
    fitter = Fitter(folder, choose_device(settings.device), settings.tensorboard)
    supplies = Supplies(settings)
    data = supplies.labelled_titles()
    splitter = Splitter(data, settings.split.seed)
    folds = _folds(splitter, settings.split)
    truncated = report_truncation(data.titles, settings.text.name)

    with workspace(folder, config, data.sha256) as resolved_config:
        learner = _learner(settings, supplies, fitter, data)
        fold_metrics, scores, model = [], [], None
        for number, fold in enumerate(folds, start=1):
            del model  # Frees a fine-tuned encoder before the next one is loaded.
            fitted = learner.fit(fold, f"fold{number}")
            model, chosen = fitted.classifier, fitted.chosen
            del fitted
            scores.append(learner.scores(model, fold.test))
            fold_metrics.append(_fold_metrics(learner, model, fold, data, scores[-1]))
            fold_metrics[-1]["chosen"] = chosen
            log.info("Fold %d of %d: accuracy %.3f", number, len(folds), fold_metrics[-1]["accuracy"])
        if len(folds) > 1:
            model = None
            if settings.split.final_fit:
                model = learner.fit(splitter.all_rows(), "final").classifier

        metrics = {
            "format": run_folder.FORMAT,
            **_mean(fold_metrics),
            "validation": _mean([fold["validation"] for fold in fold_metrics]),
            "folds": fold_metrics,
            **_what_was_used(settings, supplies, data, truncated),
            **environment(fitter.device),
            "seconds": round(time.monotonic() - started, 1),
            "peak_memory_gb": peak_memory_gb(),
        }
        _write(folder, resolved_config, metrics, _predictions(data, folds, scores), model)
    return metrics, model


def _folds(splitter: Splitter, split: SplitSettings) -> list[Fold]:
    if split.name == "cv":
        return splitter.cross_validation(split.folds)
    return splitter.winners() if split.name == "winners" else splitter.holdout()


def _learner(
    settings: TrainSettings, supplies: Supplies, fitter: Fitter, data: LabelledTitles
) -> Learner:
    texts = [normalise(title, settings.text.name) for title in data.titles]
    if isinstance(settings.model, NeuralModel):
        return NeuralLearner(settings.model, supplies, fitter, texts, data.labels)
    return BaselineLearner(settings.model, settings, fitter.device, texts, data.labels)


def _fold_metrics(
    learner: Learner, model: Classifier, fold: Fold, data: LabelledTitles, scores: np.ndarray
) -> dict[str, Any]:
    validation_scores = learner.scores(model, fold.validation)
    return {
        **classification_metrics(data.labels[fold.test], scores),
        "validation": classification_metrics(data.labels[fold.validation], validation_scores),
        "rows": {side: len(rows) for side, rows in vars(fold).items()},
    }


def _mean(folds: list[dict[str, Any]]) -> dict[str, float]:
    names = [name for name, value in folds[0].items() if isinstance(value, float)]
    return {name: float(np.mean([fold[name] for fold in folds])) for name in names}


def _what_was_used(
    settings: TrainSettings, supplies: Supplies, data: LabelledTitles, truncated: int
) -> dict[str, Any]:
    uses_features = settings.model.architecture in ("perceptron", "fusion")
    return {
        "model": settings.model.name,
        "data": {
            "name": settings.data.name,
            "rows": len(data),
            "funny": int(data.labels.sum()),
            "empty_titles": data.empty_titles,
            "truncated_titles": truncated,
            "sha256": data.sha256,
        },
        "split": settings.split.name,
        "text": settings.text.name,
        "features": settings.features.name if uses_features else None,
        "seed": settings.seed,
        **supplies.describe(),
    }


def _predictions(data: LabelledTitles, folds: list[Fold], scores: list[np.ndarray]) -> Predictions:
    rows = np.concatenate([fold.test for fold in folds])
    numbers = np.repeat(np.arange(1, len(folds) + 1), [len(fold.test) for fold in folds])
    order = np.argsort(rows)
    return Predictions(
        rows[order], numbers[order], np.concatenate(scores)[order], data.subset(rows[order])
    )


def _write(
    folder: Path,
    config: str,
    metrics: dict[str, Any],
    predictions: Predictions,
    model: Classifier | None,
) -> None:
    if model:
        model.provenance = metrics
        save_model(model, folder / "model")
    elif (folder / "model" / MANIFEST).exists():
        shutil.rmtree(folder / "model")  # An earlier run's, which these figures do not describe.
    write_text(folder / run_folder.CONFIG, config)
    predictions.write(folder / run_folder.PREDICTIONS)
    write_json(folder / run_folder.METRICS, metrics)
