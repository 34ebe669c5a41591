"""Plots of how good a classifier or a ranking is."""

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from sklearn import calibration, metrics

from iggy.evaluation.classification import predict
from iggy.reports.style import MUTED, SERIES, SERIOUS, new_plot

_SIDE = 2.7


def confusion_plot(labels: np.ndarray, scores: np.ndarray) -> Figure:
    figure, axes = new_plot(_SIDE, _SIDE)
    counts = metrics.confusion_matrix(labels, predict(scores), labels=[0, 1])
    axes.imshow(counts, cmap=LinearSegmentedColormap.from_list("", ["#f4f7fa", SERIOUS]), vmin=0)
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > 0.6 * counts.max() else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=colour, size=15)
    axes.set_xticks([0, 1], ["Serious", "Funny"])
    axes.set_yticks([0, 1], ["Serious", "Funny"], rotation=90, va="center")
    axes.set(xlabel="Predicted", ylabel="Labelled")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure


def roc_plot(labels: np.ndarray, scores: np.ndarray) -> Figure:
    false_rate, true_rate, _ = metrics.roc_curve(labels, scores)
    return _against_diagonal(false_rate, true_rate, "False positive rate", "True positive rate", "")


def calibration_plot(labels: np.ndarray, scores: np.ndarray) -> Figure:
    bins = int(np.clip(len(labels) // 20, 2, 10))
    funny, mean = calibration.calibration_curve(labels, scores, n_bins=bins, strategy="quantile")
    return _against_diagonal(mean, funny, "Mean score", "Share labelled funny", "o")


def precision_plot(curves: dict[str, np.ndarray]) -> Figure:
    figure, axes = new_plot(7, 3.8)
    for number, curve in enumerate(curves.values()):
        colour, dashes = SERIES[number % len(SERIES)], "-" if number < len(SERIES) else "--"
        axes.plot(np.arange(1, len(curve) + 1), curve, dashes, color=colour)
    axes.set(xlabel="k", ylabel="Precision at k", ylim=(-0.02, 1.02))
    axes.locator_params(axis="x", integer=True)
    legend = axes.legend(
        axes.lines, list(curves), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False
    )
    for name in legend.get_texts():
        name.set_parse_math(False)  # The names are users' file names.
    return figure


def _against_diagonal(
    x: np.ndarray, y: np.ndarray, xlabel: str, ylabel: str, marker: str
) -> Figure:
    figure, axes = new_plot(_SIDE, _SIDE)
    axes.plot([0, 1], [0, 1], ":", color=MUTED)
    axes.plot(x, y, color=SERIOUS, marker=marker, markersize=4, clip_on=False)
    axes.set(xlabel=xlabel, ylabel=ylabel, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    return figure
