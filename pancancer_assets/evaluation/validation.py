"""A study's validation cohorts, scored as `predict` scores a file: each alone, and then pooled."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.external import EXTERNAL, SavedModel, score_samples
from pancancer_assets.evaluation.predictor import Predictor, predict_each
from pancancer_assets.evaluation.scores import ALL
from pancancer_assets.evaluation.split import Split
from pancancer_assets.study.base import FINAL_FOLD

_NONE_NEW = "every patient is also in the study, or in an earlier validation cohort"


def validate_cohorts(
    saved: SavedModel | str,
    cohorts: Mapping[str, Samples],
    others: Sequence[Predictor],
    training: Split,
    seed: int,
    **offered: Any,
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """A row for each cohort, `predict`'s columns for each patient who counts, and the scores.

    `saved` is the model, or why there is none. Those `others` that it lacks are fitted on its training rows.
    """
    if isinstance(saved, str):
        reason = f"the study has no model: {saved}"
        return pd.DataFrame([_outcome(*each, reason) for each in cohorts.items()]), *[pd.DataFrame()] * 2
    models, training = saved.models(), training.take(training.training)
    held = {each.name for each in models}
    models |= {each: each.fitted(training, seed=seed, **offered) for each in others if each.name not in held}
    outcomes, described, predictions, scores = [], [], [], []
    for name, samples in cohorts.items():
        try:
            table, data, notes = _external(saved, samples)
        except InputError as error:
            outcomes.append(_outcome(name, samples, str(error).rstrip(".")))
            continue
        medians = table.filter(regex="_(coverage|fidelity)$").median()
        outcomes.append(_outcome(name, samples) | {"scored": len(table), "note": notes, **medians})
        described.append(data.patients.join(table))
        predictions.append(predict_each(models, data).assign(scheme=EXTERNAL, fold=FINAL_FOLD))
        own = saved.score(predictions[-1], data.patients, [*models], seed)
        scores.append(own[own["subset_kind"] == ALL].assign(subset_kind="cohort", subset=name))
    if not described:
        return pd.DataFrame(outcomes), pd.DataFrame(), pd.DataFrame()
    patients = pd.concat(described, ignore_index=True)
    within = patients.assign(cancer_type=patients["cohort"] + "/" + patients["cancer_type"])
    pooled = saved.score(pd.concat(predictions), within.sort_values(PATIENT_KEY), [*models], seed)
    return pd.DataFrame(outcomes), patients, pd.concat([pooled[pooled["subset_kind"] == ALL], *scores])


def _external(saved: SavedModel, samples: Samples) -> tuple[pd.DataFrame, Split, str]:
    """The scored patients who have the outcome and did not train the model, and all notes with counts."""
    if samples.cohort.patients.empty:
        raise InputError(_NONE_NEW)
    table, data = score_samples(saved, samples)
    notes, new = table[f"{saved.LINE}_note"], ~data.patients["trained"].to_numpy()
    if not len(rows := np.flatnonzero(data.labelled & new)):
        raise InputError("no scored patient has the endpoint" if new.any() else _NONE_NEW)
    table = table[~notes.str.startswith("not scored")].iloc[rows].reset_index(drop=True)
    return table, data.take(rows), "; ".join(f"{n}: {note}" for note, n in notes.value_counts().items())


def _outcome(name: str, samples: Samples, reason: str | None = None) -> dict[str, Any]:
    counts = {"cohort": name, "patients": len(samples.cohort.patients), "scored": 0}
    return counts | {"reason": reason}
