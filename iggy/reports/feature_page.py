"""The page that `iggy analyse` writes: Table 1 and Figure 2, for every feature."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from iggy.evaluation.published import TABLE_1
from iggy.evaluation.separation import separation
from iggy.features.table import FAMILIES, FEATURES
from iggy.reports.grid import Cell, Grid, PValue
from iggy.reports.page import Fragment, Page, Plot, Section
from iggy.reports.style import FUNNY, SERIOUS, new_plot

_FIGURE_2 = ("jokes_2gram_mean", "readability")
_HEADER = ("Funny mean", "Serious mean", "AUC", "Mann-Whitney p", "Wilcoxon", "Wilcoxon p")
_METHOD = (
    "AUC is the chance that a funny title has the higher value, so 0.5 is no signal. The "
    "classes are independent samples, which suits the Mann-Whitney test; the paper's Wilcoxon "
    "test needs pairs, so titles are paired at random. Both p-values are Holm-corrected."
)


class FeatureAnalysis:
    def __init__(
        self, names: Sequence[str], values: np.ndarray, labels: np.ndarray, seed: int
    ) -> None:
        self.labels, self.columns = labels, dict(zip(names, values.T.astype(float), strict=True))
        tests = separation(values, labels, seed)
        self.figures: dict[str, list[Cell]] = {
            name: [
                float(column[labels == 1].mean()),
                float(column[labels == 0].mean()),
                float(tests.auc[at]),
                PValue(tests.mann_whitney_p[at]),
                round(tests.wilcoxon[at]),
                PValue(tests.wilcoxon_p[at]),
            ]
            for at, (name, column) in enumerate(self.columns.items())
        }

    def table_1(self, notes: Sequence[str] = ()) -> Grid:
        rows = [
            [FEATURES[name].description, *self.figures[name][2:], PValue(published)]
            for name, published in TABLE_1.items()
            if name in self.figures
        ]
        paper = "The paper's p-values are uncorrected, and come from its own test rows."
        header = ["Feature", *_HEADER[2:], "Paper's p"]
        return Grid("table1", "The features of Table 1", header, rows, [paper, *notes])

    def page(self, subtitle: str, notices: Sequence[str]) -> Page:
        plots = [
            Plot(name, f"{FEATURES[name].description}, with normal fits.", self._distribution(name))
            for name in _FIGURE_2
            if name in self.columns
        ]
        sections = [Section("The paper's selection", _METHOD, [self.table_1(), plots])]
        for family in FAMILIES:
            if names := [name for name in self.columns if FEATURES[name].family == family]:
                table = {"header": _HEADER, "rows": [self._row(name) for name in names]}
                blocks = [Fragment("features.html", table)]
                sections.append(Section(f"{family.capitalize()} language", blocks=blocks))
        rows = [[name, FEATURES[name].family, *row] for name, row in self.figures.items()]
        everything = Grid("features", "", ["Feature", "Family", *_HEADER], rows)
        return Page("Each feature on its own", subtitle, sections, notices, {}, [everything])

    def _row(self, name: str) -> dict[str, object]:
        _, funny, serious = self._histograms(name, 24)
        tallest = max(funny.max(), serious.max())
        return {
            "feature": FEATURES[name],
            "figures": self.figures[name],
            "heights": {"funny": funny / tallest, "serious": serious / tallest},
        }

    def _histograms(self, name: str, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Edges, and each class's density. The outer 0.5% are folded into the end bins."""
        column = self.columns[name]
        clipped = column.clip(*np.quantile(column, [0.005, 0.995]))
        edges = np.histogram_bin_edges(clipped, bins)
        if np.array_equal(column, column.round()) and np.ptp(clipped) < 2 * bins:
            edges = np.arange(np.floor(clipped.min()) - 0.5, clipped.max() + 1.5)
        funny, serious = (
            np.histogram(clipped[self.labels == label], edges, density=True)[0] for label in (1, 0)
        )
        return edges, funny, serious

    def _distribution(self, name: str) -> Figure:
        figure, axes = new_plot(4.2, 2.8)
        edges, funny, serious = self._histograms(name, 36)
        for label, kind, colour, density in (
            (0, "Serious", SERIOUS, serious),
            (1, "Funny", FUNNY, funny),
        ):
            axes.stairs(density, edges, fill=True, color=colour, alpha=0.35, label=kind)
            values = self.columns[name][self.labels == label]
            if values.std() > 0:
                grid = np.linspace(edges[0], edges[-1], 200)
                axes.plot(grid, stats.norm.pdf(grid, values.mean(), values.std()), color=colour)
        axes.set(xlabel=FEATURES[name].description, ylabel="Density")
        axes.legend(frameon=False)
        return figure
