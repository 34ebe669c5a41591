"""The pairwise probit likelihood, for any GPyTorch variational GP."""

import math
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch.distributions import MultivariateNormal
from torch.distributions import Bernoulli
from torch.special import log_ndtr


class PairwiseProbitLikelihood(gpytorch.likelihoods.Likelihood):
    """P(a beats b | f) = Phi((f_a - f_b) / sqrt 2).

    Every method takes `pairs`, (P, 2) indices into the items that the function was evaluated at.
    Observations are (P,), with 1 where the first won, 0 where it lost and 0.5 for a tie; or (P, 3),
    the counts of its wins, losses and ties. A tie is half a win for each side.
    """

    def __init__(self, quadrature_points: int = 20) -> None:
        super().__init__()
        self._nodes, weights = np.polynomial.hermite_e.hermegauss(quadrature_points)
        self._weights = weights / weights.sum()

    def forward(
        self, function_samples: torch.Tensor, pairs: torch.Tensor, **kwargs: Any
    ) -> Bernoulli:
        difference = function_samples[..., pairs[:, 0]] - function_samples[..., pairs[:, 1]]
        return _probit(difference / math.sqrt(2))

    def marginal(
        self, function_dist: MultivariateNormal, pairs: torch.Tensor, **kwargs: Any
    ) -> Bernoulli:
        """Whether the first of each pair wins, with the function integrated out."""
        return self.outcome(*_moments(function_dist, pairs))

    def log_marginal(
        self,
        observations: torch.Tensor,
        function_dist: MultivariateNormal,
        pairs: torch.Tensor,
        **kwargs: Any,
    ) -> torch.Tensor:
        """(..., P): log E[p(a pair's answers | f)]."""
        mean, variance = _moments(function_dist, pairs)
        values = self._at_nodes(*_sides(observations, pairs), mean, variance)
        return torch.logsumexp(values + mean.new_tensor(self._weights).log(), dim=-1)

    def expected_log_prob(
        self,
        observations: torch.Tensor,
        function_dist: MultivariateNormal,
        pairs: torch.Tensor,
        **kwargs: Any,
    ) -> torch.Tensor:
        """(..., P): E[log p(a pair's answers | f)], the data term of the ELBO."""
        moments = _moments(function_dist, pairs)
        return self.expected_from_moments(*_sides(observations, pairs), *moments)

    def expected_from_moments(
        self, wins: torch.Tensor, losses: torch.Tensor, mean: torch.Tensor, variance: torch.Tensor
    ) -> torch.Tensor:
        """The same, given the mean and the variance of each difference f_a - f_b."""
        return self._at_nodes(wins, losses, mean, variance) @ mean.new_tensor(self._weights)

    @staticmethod
    def outcome(mean: torch.Tensor, variance: torch.Tensor) -> Bernoulli:
        """P(a beats b) = Phi(mean / sqrt(2 + variance)), for the moments of f_a - f_b."""
        return _probit(mean / (2 + variance).sqrt())

    def _at_nodes(
        self, wins: torch.Tensor, losses: torch.Tensor, mean: torch.Tensor, variance: torch.Tensor
    ) -> torch.Tensor:
        deviation = variance.clamp(min=1e-10).sqrt()
        points = mean[..., None] + deviation[..., None] * mean.new_tensor(self._nodes)
        points = points / math.sqrt(2)
        return wins[..., None] * log_ndtr(points) + losses[..., None] * log_ndtr(-points)


def difference_moments(
    mean: torch.Tensor, covariance: torch.Tensor, pairs: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of f_a - f_b. The variance is var_a + var_b - 2 cov_ab: the two are not independent."""
    first, second = pairs.T
    own = covariance.diagonal(dim1=-2, dim2=-1)
    variance = own[..., first] + own[..., second] - 2 * covariance[..., first, second]
    return mean[..., first] - mean[..., second], variance.clamp(min=0)


def _moments(
    function: MultivariateNormal, pairs: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    return difference_moments(function.mean, function.covariance_matrix, pairs)


def _probit(scaled: torch.Tensor) -> Bernoulli:
    return Bernoulli(logits=log_ndtr(scaled) - log_ndtr(-scaled))


def _sides(observations: torch.Tensor, pairs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    if observations.shape == (len(pairs),):
        return observations * 1.0, 1 - observations * 1.0
    if observations.shape != (len(pairs), 3):
        raise ValueError(
            f"For {len(pairs)} pairs, observations should have the shape ({len(pairs)},) or "
            f"({len(pairs)}, 3), not {tuple(observations.shape)}."
        )
    wins, losses, ties = observations.T
    return wins + ties / 2, losses + ties / 2
