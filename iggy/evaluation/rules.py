"""Rules that turn a title's ratings into a verdict (Table 5)."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Rule:
    raters: int
    rating: int

    def __str__(self) -> str:
        return f"at least {self.raters} gave at least {self.rating}"

    def verdicts(self, ratings: np.ndarray) -> np.ndarray:
        """(titles, raters) to 1 or 0, or NaN for a title with too few ratings to pass."""
        enough = (~np.isnan(ratings)).sum(axis=1) >= self.raters
        return np.where(enough, (ratings >= self.rating).sum(axis=1) >= self.raters, np.nan)


PAPER_RULE = Rule(raters=1, rating=3)
CANDIDATE_RULES = [Rule(raters, rating) for raters in (1, 2, 3) for rating in (3, 4)]


def share(verdicts: np.ndarray) -> float | None:
    """Of the titles that have a verdict."""
    known = verdicts[~np.isnan(verdicts)]
    return float(known.mean()) if len(known) else None


def accuracy(verdicts: np.ndarray, labels: np.ndarray) -> float | None:
    return share(1 - np.abs(verdicts - labels))
