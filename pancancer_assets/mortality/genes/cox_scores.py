"""The Cox score test of every gene at once, given the clinical model."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.methods.cox import cox_loss
from pancancer_assets.methods.tiling import tiles
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.scaling import gene_moments, groups_of

LIMIT = 3.0
"""Standardized expression is clipped here, so that a few extreme tumours cannot make a gene's case."""

_GENES_AT_ONCE = 1000
_LEAST_SPREAD = 0.1
_LEAST_INFORMATION = 1e-6


class Scores(NamedTuple):
    """Each gene's adjusted effect and z, its score without adjustment, and its z in each type."""

    effect: pd.Series
    z: pd.Series
    unadjusted: pd.Series
    by_type: pd.DataFrame


class Stratum:
    """One cohort's patients of one type, the longest followed first."""

    def __init__(self, rows: np.ndarray, outcome: Outcome, risk: np.ndarray) -> None:
        self.rows = rows = rows[np.argsort(-outcome.time[rows], kind="stable")]
        time, event = outcome.time[rows], outcome.event[rows]
        loss = cox_loss(time, event)
        self.excess, self.plain_excess = -loss(risk[rows])[1], -loss(np.zeros(len(rows)))[1]
        self.expected, hazard = event - self.excess, np.exp(risk[rows])
        at_risk = np.searchsorted(-time, -time[event], "right")
        # A row for each event, with the hazards of those who are at risk at it but at no later one.
        self.joining = sparse.csr_array(
            (hazard[: at_risk[-1]], np.arange(at_risk[-1]), np.append(0, at_risk)), (len(at_risk), len(rows))
        )
        self.hazard_at_risk = hazard.cumsum()[at_risk - 1, None]

    def at_events(self, values: np.ndarray) -> np.ndarray:
        """For each event, the columns' means over those at risk, weighted by their hazards."""
        return (self.joining @ values).cumsum(axis=0) / self.hazard_at_risk

    def sums(self, genes: np.ndarray, clinical: np.ndarray) -> _Sums:
        values = np.hstack([clinical, genes])
        means, squares, count = self.at_events(values), values**2, clinical.shape[1]
        return _Sums(
            self.excess @ values,
            self.expected @ squares - np.einsum("ij,ij->j", means, means),
            self.excess**2 @ squares,
            (clinical.T * self.expected) @ values - means[:, :count].T @ means,
        )


class _Sums(NamedTuple):
    """Of the covariates and then the genes: scores, variances, and covariances with the covariates."""

    score: np.ndarray
    variance: np.ndarray
    observed_variance: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, parts: list[_Sums]) -> _Sums:
        return cls(*(np.sum(column, axis=0) for column in zip(*parts, strict=True)))

    def adjusted(self) -> tuple[np.ndarray, np.ndarray]:
        """The genes' one-step log hazard ratios and their z, given the covariates.

        The model's variance is far too small for a gene that few tumours express, if those patients died
        early. So z's variance is raised wherever the patients' own terms vary more.
        """
        count = len(self.shared)
        slopes = np.linalg.pinv(self.shared[:, :count], rcond=1e-8, hermitian=True) @ self.shared[:, count:]
        information = self.variance[count:] - (slopes * self.shared[:, count:]).sum(axis=0)
        score = self.score[count:] - self.score[:count] @ slopes
        information[information < _LEAST_INFORMATION] = np.nan
        excess = np.maximum(1, self.observed_variance[count:] / self.variance[count:].clip(1e-12))
        return score / information, score / np.sqrt(information * excess)


def cox_scores(cohort: Cohort, outcome: Outcome) -> Scores:
    """Each cohort's cancer type is a stratum, and genes are standardized within it."""
    model = fit_clinical(cohort.patients, outcome, np.arange(len(outcome.time)))
    clinical, risk = model.design(cohort.patients), model.risk(cohort.patients)
    strata = {
        group: Stratum(rows[outcome.known[rows]], outcome, risk)
        for group, rows in groups_of(cohort.patients).items()
        if outcome.event[rows].any()
    }
    genes = pd.Index(cohort.genes["gene"], name="gene")
    effect, z, unadjusted = pd.Series(np.nan, genes), pd.Series(np.nan, genes), np.zeros(len(genes))
    by_type = pd.DataFrame(np.nan, genes, list(outcome.by_type()))
    for block in tiles(len(genes), _GENES_AT_ONCE) if strata else []:
        parts: dict[str, list[_Sums]] = {}
        for (_, name), stratum in strata.items():
            values = standardized(cohort.expression[stratum.rows, block])
            parts.setdefault(name, []).append(stratum.sums(values, clinical[stratum.rows]))
            unadjusted[block] += stratum.plain_excess @ values
        types = {name: _Sums.of(own) for name, own in parts.items()}
        effect.iloc[block], z.iloc[block] = _Sums.of([*types.values()]).adjusted()
        for name, sums in types.items():
            by_type.iloc[block, by_type.columns.get_loc(name)] = sums.adjusted()[1]
    return Scores(effect, z, pd.Series(unadjusted, genes), by_type)


def standardized(values: np.ndarray) -> np.ndarray:
    """Clipped standard scores, with 0 where a gene was not measured. A near-silent gene is not stretched."""
    count, mean, squares = gene_moments(values, np.arange(len(values)))
    spread = np.maximum(np.sqrt(squares / np.maximum(count, 1)), _LEAST_SPREAD)
    scores = (values - mean.astype(values.dtype)) / spread.astype(values.dtype)
    scores[np.isnan(scores)] = 0
    return scores.clip(-LIMIT, LIMIT, out=scores)
