"""How much tissue signal a layer holds, by classifiers that are newly trained to find it.

The adversary's own accuracy says little: a network can fool the one classifier that it trains against,
and leave the signal plain to any other.
"""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from torch import nn

from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.methods.networks.training import batches, seed_torch
from pancancer_assets.methods.resampling import at_most
from pancancer_assets.methods.surrogate import fit_surrogate
from pancancer_assets.mortality.fold import Fold, SurvivalSplit
from pancancer_assets.mortality.model.activations import Layers
from pancancer_assets.mortality.model.network import FEATURE_LAYER, UNALIGNED, Dann
from pancancer_assets.mortality.model.training import trained
from pancancer_assets.mortality.outcomes import NO_PAIRS
from pancancer_assets.study.analysis import Surrogate
from pancancer_assets.study.mortality import Recipe

PROBES = ("linear", "mlp", "boosted_trees")
_TREES = Surrogate(trees=30, depth=3, features_per_tree=64, max_features=1000)
_MOST_PATIENTS = 10_000
_MOST_COMPONENTS = 128
_ROUNDING = 1e-5
_MLP_STEPS, _MLP_BATCH, _MLP_RATE, _MLP_DECAY = 400, 256, 0.01, 4e-5


def effective_rank(values: np.ndarray) -> float:
    """The exponential of the entropy of the centred matrix's singular values (Roy and Vetterli, 2007)."""
    centred = values - values.mean(axis=0, dtype=float)
    gram = centred.T @ centred if centred.shape[1] <= len(centred) else centred @ centred.T
    singular = np.sqrt(np.linalg.eigvalsh(gram).clip(min=0))
    shares = (
        singular[singular > _ROUNDING * singular.max()] / singular.sum() if singular.any() else np.ones(1)
    )
    return float(np.exp(-(shares * np.log(shares)).sum()))


def _whitened(training: np.ndarray, test: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Unit variance in every direction that is above rounding error, so that a faint one cannot hide."""
    dtype = float if training.shape[1] <= _MOST_COMPONENTS else np.float32
    training, test = np.asarray(training, dtype), np.asarray(test, dtype)
    if not np.ptp(training, axis=0).any():
        return training[:, :1], test[:, :1]
    pca = PCA(min(_MOST_COMPONENTS, *training.shape), iterated_power=2, random_state=seed).fit(training)
    spread = np.sqrt(pca.explained_variance_)
    kept = spread > _ROUNDING * spread[0]
    training, test = (
        (pca.transform(part)[:, kept] / spread[kept]).astype(np.float32) for part in (training, test)
    )
    return training, test


def _by_perceptron(training: np.ndarray, labels: np.ndarray, test: np.ndarray, seed: int) -> np.ndarray:
    """One hidden layer, trained by Adam. scikit-learn's is several times slower."""
    seed_torch(seed, 0)
    x, y = torch.tensor(training, dtype=torch.float32), torch.tensor(labels)
    mlp = nn.Sequential(nn.Linear(x.shape[1], 128), nn.ReLU(), nn.Linear(128, int(y.max()) + 1))
    optimizer = torch.optim.Adam(mlp.parameters(), _MLP_RATE, weight_decay=_MLP_DECAY, fused=True)
    for _ in range(int(np.clip(_MLP_STEPS * _MLP_BATCH // len(y), 10, 100))):
        for rows in batches(len(y), _MLP_BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(mlp(x[rows]), y[rows]).backward()
            optimizer.step()
    return mlp(torch.tensor(test, dtype=torch.float32)).argmax(dim=1).numpy()


def guess_types(
    training: np.ndarray, labels: np.ndarray, test: np.ndarray, seed: int
) -> dict[str, np.ndarray]:
    """Each probe's guesses for the test rows. `labels` are numbered from 0."""
    white, white_test = _whitened(training, test, seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The steps are a budget.
        linear = LogisticRegression(max_iter=60).fit(white, labels).predict(white_test)
    neural = _by_perceptron(white, labels, white_test, seed)
    trees = fit_surrogate(training, labels, "multiclass", _TREES, seed).predict(test).argmax(axis=1)
    return dict(zip(PROBES, (linear, neural, trees), strict=True))


def probe_layers(fold: SurvivalSplit, layers: Layers, seed: int) -> pd.DataFrame:
    """Probes are fitted on the fold's training patients and scored on its held-out ones."""
    rows = at_most(fold.training, _MOST_PATIENTS, seed)
    labels, names = pd.factorize(fold.outcome.types[rows], sort=True)
    truth = pd.Series(fold.outcome.types[fold.held_out])
    reason = "one cancer type" if len(names) < 2 else "no held-out patients" if truth.empty else None
    frames = []
    for layer, values in layers.items():
        frame = pd.DataFrame(
            np.nan, pd.Index(PROBES, name="probe"), ["accuracy", "balanced_accuracy", "majority_share"]
        )
        if reason is None:
            majority = (truth == names[np.bincount(labels).argmax()]).mean()
            for probe, guess in guess_types(values[rows], labels, values[fold.held_out], seed).items():
                right = truth == names[guess]
                frame.loc[probe] = right.mean(), right.groupby(truth).mean().mean(), majority
        rank = effective_rank(values[at_most(rows, 2000, seed)])
        frames.append(
            frame.reset_index().assign(layer=layer, units=values.shape[1], effective_rank=rank, reason=reason)
        )
    return pd.concat(frames, ignore_index=True)


def sweep_lambda(fold: Fold, recipe: Recipe, epoch: int, weights: Sequence[float], seed: int) -> pd.DataFrame:
    """Held-out survival signal and tissue signal of a network trained with each adversary weight."""
    rows, outcome = [], fold.outcome[fold.scored]
    for weight in sorted(set(weights)):
        network = trained(fold, recipe.with_adversary(weight), seed, epoch, label=f"lambda {weight:g}")
        features = network.read(fold, (FEATURE_LAYER,))[FEATURE_LAYER]
        probes = probe_layers(fold, {FEATURE_LAYER: features}, seed)
        risk = network.risk_of_features(features[fold.scored])
        concordance = mean_c(outcome.time, outcome.event, risk, outcome.types)
        rows.append(
            {
                "adversary_weight": weight,
                "within_type_c": concordance,
                "probe_accuracy": probes["accuracy"].max(),
                "majority_share": probes["majority_share"].max(),
                "reason": probes["reason"].iloc[0] or (NO_PAIRS if np.isnan(concordance) else None),
            }
        )
    return pd.DataFrame(rows)


def ablate(fold: Fold, network: Dann, recipe: Recipe, epoch: int, seed: int) -> pd.DataFrame:
    """The best probe of the feature layer, and of what is left when one of its defences is taken away."""
    own = network.read(fold, (FEATURE_LAYER, UNALIGNED))
    unopposed = trained(
        fold, recipe.with_adversary(0.0), seed, epoch, label="DANN without its adversary", like=network
    )
    shape = (len(fold.genes), own[FEATURE_LAYER].shape[1])
    layers = {
        "whole": own[FEATURE_LAYER],
        "no_adversary": unopposed.read(fold, (FEATURE_LAYER,))[FEATURE_LAYER],
        "no_alignment": own[UNALIGNED],
        "random_projection": fold.x @ np.random.default_rng(seed).standard_normal(shape, np.float32),
    }
    probes = probe_layers(fold, layers, seed).rename(columns={"layer": "variant"})
    best = probes.sort_values("accuracy", ascending=False, kind="stable").drop_duplicates("variant")
    return best[["variant", "accuracy", "majority_share", "effective_rank", "reason"]]
