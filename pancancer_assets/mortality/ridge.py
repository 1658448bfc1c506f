"""Linear models of expression. Their penalties grow with the genes, as the network's does."""

from collections.abc import Sequence

import numpy as np

from pancancer_assets.methods.cox import Loss, cox_loss, ridge
from pancancer_assets.methods.kernels.concordance import mean_c
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.study.mortality import Lessons
from pancancer_assets.study.question import STANDARD_COVARIATES

PENALTIES = (16, 4, 2, 1)
"""Candidates, for each gene."""
_INNER_FOLDS = 3


def fit_ridge(training: Fold) -> np.ndarray:
    """Coefficients of a ridge Cox model stratified by type.

    Cross-validation over all the training patients chooses its penalty: one inner split has too few events.
    """

    def fit(rows: np.ndarray, penalties: Sequence[float]) -> np.ndarray:
        x, own = training.x[rows], training.outcome[rows]
        loss = cox_loss(own.time, own.event, own.types)
        path = [np.zeros(x.shape[1])]
        for penalty in penalties:
            path.append(ridge(x, loss, penalty * x.shape[1], path[-1], rough=len(penalties) > 1))
        return np.array(path[1:], np.float32)

    outcome = training.outcome
    part = np.argsort(np.lexsort([outcome.time, outcome.event, outcome.types])) % _INNER_FOLDS
    risks = np.zeros((len(PENALTIES), len(part)))
    for judged in (part == number for number in range(_INNER_FOLDS)):
        risks[:, judged] = fit(~judged, PENALTIES) @ training.x[judged].T
    scores = [mean_c(outcome.time, outcome.event, risk, outcome.types, part) for risk in risks]
    return fit(part >= 0, [PENALTIES[np.nan_to_num(scores).argmax()]])[0]


def fit_taught(training: Fold, lessons: Lessons) -> np.ndarray:
    """Coefficients from the network's own loss: the clinical risk, plus what that leaves of the events."""
    everyone = np.arange(len(training.x))

    def prepared(outcome: Outcome) -> tuple[Loss, np.ndarray, int]:
        risk = fit_clinical(training.patients, outcome, everyone, STANDARD_COVARIATES).risk(training.patients)
        loss = cox_loss(outcome.time, outcome.event, outcome.types)
        return loss, risk * bool(lessons.clinical_weight), max(outcome.event.sum(), 1)

    own, clinical, events = prepared(training.outcome)
    other, other_clinical, other_events = prepared(training.other_outcome)

    def from_events(risk: np.ndarray) -> tuple[float, np.ndarray]:
        (loss, slope), (other_loss, other_slope) = own(risk + clinical), other(risk + other_clinical)
        weight = lessons.other_endpoint_weight * events / other_events
        return loss + weight * other_loss, slope + weight * other_slope

    def from_clinical(risk: np.ndarray) -> tuple[float, np.ndarray]:
        error, weight = risk - clinical, lessons.clinical_weight * events / len(risk)
        return weight * error @ error, 2 * weight * error

    penalty = 2 * lessons.penalty * len(training.genes)
    return (ridge(training.x, from_events, penalty) + ridge(training.x, from_clinical, penalty)).astype(
        np.float32
    )
