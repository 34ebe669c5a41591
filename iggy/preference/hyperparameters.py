"""Learn the kernel's variances, length-scales and noise: the M step of variational EM.

With the sites held fixed, the answers amount to Gaussian observations y of the scores, with noise
covariance N. The kernel is then chosen as in GP regression, by log N(y; 0, K + N).
"""

import torch
from torch.nn.utils import parameters_to_vector

from iggy.models.block_kernel import BlockKernel
from iggy.preference.posterior import Posterior, Sites

_MOST_TO_INVERT = 5000
_SAMPLE = 2000
_LEVEL_VARIANCE = 1e4  # The answers do not observe the common level of connected items.


def learn_kernel(
    kernel: BlockKernel,
    start: torch.Tensor,
    features: torch.Tensor,
    sites: Sites,
    posterior: Posterior,
    seed: int,
) -> float:
    """Returns how far the log-parameters moved. Each has a standard normal prior around `start`."""
    order = torch.randperm(len(features), generator=torch.Generator().manual_seed(seed))
    sample = order[:_SAMPLE].to(features.device)
    observed, noise = _observations(sites, posterior, sample)
    points = kernel.scale(features[sample])
    distances, free = kernel.distances(points, points), start.isfinite()
    before = parameters_to_vector(kernel.parameters()).detach().clone()
    learned = [parameter for parameter in kernel.parameters() if parameter.isfinite().all()]
    optimiser = torch.optim.LBFGS(
        learned, max_iter=12, tolerance_change=0.02, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimiser.zero_grad()
        covariance = sum(kernel.terms(distances), noise)
        covariance = covariance + torch.diag(kernel.noise.expand(len(noise)))
        penalty = (parameters_to_vector(kernel.parameters())[free] - start[free]).square().sum() / 2
        with torch.no_grad():  # By hand, the gradient costs a third of what autograd's does.
            root = torch.linalg.cholesky(covariance)
            inverse = torch.cholesky_inverse(root)
            weights = inverse @ observed
            gradient = inverse.addr_(weights, weights, alpha=-1) / 2
        torch.autograd.backward([covariance, penalty], [gradient, None])
        return observed @ weights / 2 + root.diagonal().log().sum() + penalty.detach()

    optimiser.step(loss)
    kernel.zero_grad()
    return float((parameters_to_vector(kernel.parameters()).detach() - before)[free].abs().max())


def _observations(
    sites: Sites, posterior: Posterior, sample: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """y and N for the items in `sample`."""
    items = len(posterior.mean)
    if items <= _MOST_TO_INVERT:
        precision = posterior.laplacian.to_dense()
        precision.diagonal().add_(1 / _LEVEL_VARIANCE)
        noise = torch.cholesky_inverse(torch.linalg.cholesky(precision))
        return (noise @ sites.pull(items))[sample], noise[sample][:, sample]
    # Too many to invert, so each item's opponents are taken to stand at their means.
    degrees = sites.degrees(items) + 1 / _LEVEL_VARIANCE
    surplus = sites.pull(items) - posterior.laplacian @ posterior.mean
    observed = posterior.mean + surplus / degrees
    return observed[sample], torch.diag(1 / degrees[sample]) + _LEVEL_VARIANCE
