"""Fits one peer and prints its scores as JSON: `peers.py PEER TRAIN TEST`.

Inputs and target are standardised for the peer; scores are given back in the target's units.
"""

import gzip
import json
import sys
import time
import warnings
from dataclasses import dataclass

import gpboost
import numpy as np
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from common import booster, scores
from generate import Numbers


@dataclass
class Answer:
    mean: Numbers
    variance: Numbers
    log_evidence: float | None = None


def boosting(x: Numbers, y: Numbers, queries: Numbers) -> Answer:
    """Its error bar is one variance for all rows, from the rows that early stopping validates on."""
    model = booster().fit(x, y)
    # The validation score is minus half the mean squared error.
    return Answer(model.predict(queries), np.full(len(queries), -2 * model.validation_score_[-1]))


def vecchia(x: Numbers, y: Numbers, queries: Numbers) -> Answer:
    """On maps, the exponential covariance is both its most accurate and its quickest."""
    covariance = "exponential" if x.shape[1] <= 2 else "matern_ard"
    model = gpboost.GPModel(gp_coords=x, cov_function=covariance, cov_fct_shape=1.5, gp_approx="vecchia")
    model.fit(y=y)
    answer = model.predict(gp_coords_pred=queries, predict_var=True, predict_response=True)
    return Answer(answer["mu"], answer["var"])


def svgp(x: Numbers, y: Numbers, queries: Numbers) -> Answer:
    """Single precision, which is GPyTorch's default and its quickest."""
    import gpytorch
    import torch

    torch.manual_seed(0)
    inputs, targets, asked = (torch.as_tensor(values, dtype=torch.float32) for values in (x, y, queries))
    points = inputs[torch.randperm(len(x))[:1024]]

    class Process(gpytorch.models.ApproximateGP):  # type: ignore[misc]
        def __init__(self) -> None:
            belief = gpytorch.variational.CholeskyVariationalDistribution(len(points))
            super().__init__(gpytorch.variational.VariationalStrategy(self, points, belief))
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(
                gpytorch.kernels.MaternKernel(2.5, ard_num_dims=x.shape[1])
            )

        def forward(self, rows: object) -> object:
            return gpytorch.distributions.MultivariateNormal(self.mean(rows), self.kernel(rows))

    process, noise = Process(), gpytorch.likelihoods.GaussianLikelihood()
    bound = gpytorch.mlls.VariationalELBO(noise, process, len(x))
    optimiser = torch.optim.Adam(bound.parameters(), lr=0.01)
    for _ in range(20):
        for batch in torch.randperm(len(x)).split(1024):
            optimiser.zero_grad()
            (-bound(process(inputs[batch]), targets[batch])).backward()
            optimiser.step()
    bound.eval()
    with torch.no_grad():
        answers = [noise(process(some)) for some in asked.split(2048)]
        mean, variance = (torch.cat([getattr(own, name) for own in answers]) for name in ["mean", "variance"])
    return Answer(mean.double().numpy(), variance.double().numpy())


def exact(x: Numbers, y: Numbers, queries: Numbers) -> Answer:
    kernel = ConstantKernel() * Matern(np.ones(x.shape[1]), nu=2.5) + WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel).fit(x, y)
    mean, sd = model.predict(queries, return_std=True)
    return Answer(mean, sd**2, model.log_marginal_likelihood_value_)


def read(path: str) -> tuple[Numbers, Numbers]:
    with gzip.open(path, "rt") as file:
        target = file.readline().strip().split(",").index("y")
        table = np.loadtxt(file, delimiter=",", ndmin=2)
    return np.delete(table, target, axis=1), table[:, target]


def main(peer: str, train: str, test: str) -> None:
    warnings.simplefilter("ignore")
    (x, y), (queries, truth) = read(train), read(test)
    centre, scale = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    fit = {"boosting": boosting, "vecchia": vecchia, "svgp": svgp, "exact": exact}[peer]
    # Imports are not timed.
    booster()
    if peer == "svgp":
        import gpytorch  # noqa: F401

    started = time.perf_counter()
    answer = fit((x - centre) / scale, (y - y.mean()) / y.std(), (queries - centre) / scale)
    seconds = time.perf_counter() - started

    result = {
        "seconds": seconds,
        **scores(truth - y.mean() - y.std() * answer.mean, y.var() * answer.variance),
        "log_evidence": answer.log_evidence and answer.log_evidence - len(y) * np.log(y.std()),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
