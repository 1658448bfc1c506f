"""Score new patients with a saved model, and validate it on their outcomes."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.mortality.genes.attributions import attribute
from pancancer_assets.mortality.hazards import SURVIVAL
from pancancer_assets.mortality.model.network import ROWS_AT_ONCE
from pancancer_assets.mortality.model.predictions import MAIN, predicted
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.saved.model import LEAST_GROUP, SavedModel
from pancancer_assets.mortality.scaling import POOLED, Scaler, gene_means
from pancancer_assets.mortality.scores.metrics import score_predictions
from pancancer_assets.study.mortality import Mortality

LEAST_COVERAGE = 0.7
LEADING_GENES = 5
_BATCH_OFFSET = 0.2
"""The mean squared offset from a reference, in gene variances, above which samples are another batch."""
_MOST_SHIFT, _MOST_DISTANCE = 1.0, 3.0
"""How far a sample's genes may lie from a reference, in standard deviations: their median, and their RMS."""


@dataclass(frozen=True)
class Prepared:
    """New patients as the network reads them. `notes` has a row for each, and says which are `scored`."""

    x: np.ndarray
    notes: pd.DataFrame


def score(model: bytes, cohort: Cohort) -> pd.DataFrame:
    """Each patient's risk within their cancer type, survival chances and leading genes, in cohort order."""
    saved = SavedModel.from_bytes(model)
    cohort = _spelled_as_trained(saved, cohort)
    prepared = prepare(saved, cohort)
    frame = predicted(cohort.patients, saved.network.risk(prepared.x), saved.hazards[MAIN], saved.is_logit)
    scores = frame[["risk", *SURVIVAL]].rename(columns={"risk": "mortality_risk"})
    scores["mortality_genes"] = _leading_genes(saved, prepared.x)
    patients = cohort.patients[["cohort", "patient_id", "sample_id", "cancer_type"]].reset_index(drop=True)
    return patients.join(scores[prepared.notes["scored"]]).join(prepared.notes.drop(columns="scored"))


def validate(model: bytes, cohort: Cohort, seed: int = 0) -> pd.DataFrame:
    """Rows like those of `mortality_scores`, for patients whose endpoint is known. Nothing is refitted."""
    saved = SavedModel.from_bytes(model)
    cohort = _spelled_as_trained(saved, cohort)
    prepared, patients = prepare(saved, cohort), cohort.patients
    counted = prepared.notes["scored"].to_numpy() & Outcome.of(patients, saved.endpoint).known
    if not counted.any():
        reason = f"no scored patient has both {saved.endpoint}_time and {saved.endpoint}_event"
        keys = {
            "model": MAIN,
            "role": "main",
            "scheme": "external",
            "subset": "all",
            "metric": "within_type_c",
        }
        return pd.DataFrame([keys | {"value": np.nan, "n": 0, "reason": reason}])
    outputs = {
        MAIN: saved.network.risk(prepared.x),
        "cancer_type": np.zeros(len(patients)),
        "clinical": saved.clinical.risk(patients),
        "residualized": (prepared.x @ saved.ridge).astype(float),
    }
    frames = [
        predicted(patients, output, saved.hazards[name], saved.is_logit and name == MAIN)[counted].assign(
            model=name, role="main" if name == MAIN else "baseline", scheme="external", fold="final"
        )
        for name, output in outputs.items()
    ]
    samples = Mortality.model_fields["bootstrap_samples"].default
    scores = score_predictions(pd.concat(frames), patients, saved.endpoint, samples, seed)
    first = ["model", "role", "scheme", "subset", "metric"]
    return scores.loc[scores["metric"] != "same_fold_c", [*first, *scores.columns.drop(first)]]


def prepare(saved: SavedModel, cohort: Cohort) -> Prepared:
    """Align the genes and centre each cancer type. Raises InputError if no patient can be scored."""
    columns = pd.Index(cohort.genes["gene"]).get_indexer(saved.genes)
    values = np.where(columns >= 0, cohort.expression.take(columns, axis=1), np.float32(np.nan))
    coverage = 1 - np.isnan(values).mean(axis=1)
    notes = pd.DataFrame({"mortality_coverage": coverage, "uses_reference": False, "scored": False})
    notes["mortality_note"] = (
        f"not scored: needs {LEAST_COVERAGE:.0%} of the model's {len(saved.genes)} genes, and the best "
        f"sample has {coverage.max():.0%}. Give a genome-wide matrix, with gene ids that the study can map"
    )
    covered = np.flatnonzero(coverage >= LEAST_COVERAGE)
    if len(covered):
        notes["mortality_note"] = f"not scored: under {LEAST_COVERAGE:.0%} of the model's genes"
    x = np.zeros(values.shape, np.float32)
    for (_, name), part in cohort.patients.iloc[covered].groupby(["cohort", "cancer_type"]).indices.items():
        rows = covered[part]
        centre, stored, note = _centre(saved.scaler, name, values[rows])
        if centre is None:
            notes.loc[rows, "mortality_note"] = f"not scored: {note}"
            continue
        if name not in saved.hazards[MAIN].levels:
            note += f"; no survival chances, because the model has no baseline hazard for {name}"
        x[rows] = saved.scaler.scale(values[rows], centre)
        notes.loc[rows, ["uses_reference", "scored", "mortality_note"]] = stored, True, note
        far = rows[~_comparable(values[rows], centre, saved.scaler)]
        notes.loc[far, "mortality_note"] += "; this sample is far from the others of its type, so check it"
    if not notes["scored"].any():
        reasons = notes["mortality_note"].str.removeprefix("not scored: ").unique()
        raise InputError(". ".join(reasons[:3]) + ".")
    return Prepared(x, notes)


def _spelled_as_trained(saved: SavedModel, cohort: Cohort) -> Cohort:
    """A known type in another letter case must not pass for a new one."""
    known = {name.casefold(): name for name in saved.hazards[MAIN].levels}
    types = cohort.patients["cancer_type"].map(lambda name: known.get(name.casefold(), name))
    return replace(cohort, patients=cohort.patients.assign(cancer_type=types))


def _centre(scaler: Scaler, name: str, values: np.ndarray) -> tuple[np.ndarray | None, bool, str]:
    """One type's centre, whether it is a stored one, and a note. Without a centre the note says why.

    A stored reference is preferred, since a score then does not depend on who else is in the file.
    """
    own = gene_means(values, np.arange(len(values)))
    enough = scaler.within_type and len(values) >= LEAST_GROUP
    alone = f"centred on the file's {len(values)} {name} samples, so each score depends on the others"
    known = {group: centre for group, centre in scaler.centres.items() if group != POOLED}
    references = [centre for (_, kind), centre in known.items() if kind == name]
    if not scaler.within_type:
        references = [scaler.centres[POOLED]]
    if not references:
        types = ", ".join(sorted({kind for _, kind in known})) or "none"
        missing = (
            f"the model has no reference for cancer type {name!r} (it has {types}). Name one of those with "
            f"--cancer-type, or give at least {LEAST_GROUP} samples of the new type"
        )
        return (own, False, alone) if enough else (None, False, missing)
    offsets = [np.nanmean(((own - centre) / scaler.spread) ** 2) for centre in references]
    reference = references[int(np.argmin(offsets))]
    # A mean of n samples is off by 1/n of a variance by chance alone.
    if enough and min(offsets) > _BATCH_OFFSET + 1 / len(values):
        return own, False, f"{alone} (they lie apart from the stored reference)"
    if _comparable(values, reference, scaler).mean() >= 0.5:
        return reference, True, "scaled by the stored reference, so it does not depend on other samples"
    remedy = f", or give at least {LEAST_GROUP} {name} samples" if scaler.within_type else ""
    return (
        None,
        False,
        f"the {name} values are not on the training data's scale. Check the unit and the type{remedy}",
    )


def _comparable(values: np.ndarray, centre: np.ndarray, scaler: Scaler) -> np.ndarray:
    z = (values - centre) / scaler.spread
    # A few genes that were nearly constant in training must not decide.
    distance = np.sqrt(np.nanmean(z.clip(-10, 10) ** 2, axis=1))
    return (np.abs(np.nanmedian(z, axis=1)) <= _MOST_SHIFT) & (distance <= _MOST_DISTANCE)


def _leading_genes(saved: SavedModel, x: np.ndarray) -> list[str]:
    """The genes that move each patient's risk furthest from an average patient's, by Integrated Gradients."""
    listed = []
    for start in range(0, len(x), ROWS_AT_ONCE):
        for values in attribute(saved.network, x[start : start + ROWS_AT_ONCE], np.zeros(x.shape[1])):
            leading = np.argsort(-np.abs(values), kind="stable")[:LEADING_GENES]
            listed.append(", ".join(f"{saved.genes[column]} ({values[column]:+.2g})" for column in leading))
    return listed
