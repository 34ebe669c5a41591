"""How a ranking learnt from pairs compares with gold scores (Simpson et al. 2019, section 5.2)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import stats

from iggy.evaluation.agreement import spearman

REPEATS = 10


def mean_of_defined(values: Sequence[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None


def spearman_without_ties(gold: np.ndarray, scores: np.ndarray, seed: int) -> float | None:
    """With one random item for each gold score, as a mean over draws."""
    generator = np.random.default_rng(seed)
    orders = (generator.permutation(len(gold)) for _ in range(REPEATS))
    draws = (order[np.unique(gold[order], return_index=True)[1]] for order in orders)
    return mean_of_defined([spearman(gold[rows], scores[rows]) for rows in draws])


def rank_differences(gold: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return stats.rankdata(scores) - stats.rankdata(gold)


def opponent_effect(
    gold: np.ndarray, scores: np.ndarray, winners_first: np.ndarray
) -> dict[str, float | None]:
    """Do an item's opponents explain where the model and counting disagree?

    It correlates the rank difference with the summed ranks of the items that beat an item, less
    those of the items that it beat.
    """
    ranks, (winners, losers) = stats.rankdata(scores), winners_first.T
    opponents = np.bincount(losers, ranks[winners], len(gold))
    opponents = opponents - np.bincount(winners, ranks[losers], len(gold))
    differences = rank_differences(gold, scores)
    rho = spearman(opponents, differences)
    r = None if rho is None else float(np.corrcoef(opponents, differences)[0, 1])
    return {"opponent_spearman": rho, "opponent_pearson": r}


def same_word_scores(words: Sequence[str], gold: np.ndarray, train: np.ndarray) -> np.ndarray:
    """A baseline: each word's mean gold score among the training items, or else their mean."""
    seen = defaultdict(list)
    for row in train:
        seen[words[row]].append(gold[row])
    usual = [gold[train].mean()]
    return np.array([np.mean(seen.get(word, usual)) for word in words])
