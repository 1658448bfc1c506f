"""Published scores for new samples, with no study."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pancancer_assets.api.frames import Data, cohort_files
from pancancer_assets.api.sheets import to_csv
from pancancer_assets.cohorts.clinical.joining import NO_CLINICAL_ROW
from pancancer_assets.cohorts.clinical.vocabulary import ENDPOINTS
from pancancer_assets.cohorts.harmonize import Samples, read_samples
from pancancer_assets.errors import InputError
from pancancer_assets.profiles import pages, stored
from pancancer_assets.profiles.cohort import RESPONSE_RATE, profile_cohort
from pancancer_assets.profiles.scores import BURDEN, SCORES
from pancancer_assets.report.wording import counted
from pancancer_assets.response.features.mutations import Catalog, mutation_features
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.response import Prior

if TYPE_CHECKING:
    from pancancer_assets.api.model import Model

_MOST_GROUPS_NAMED = 5
_OTHER_SEX = "its expression does not fit the recorded sex, so check that the sample is this patient's"
_AS_EXOME = "The variants were counted as a whole exome's. If they are a gene panel's, set `mutation_assay`."
_OUTCOMES = [
    *(f"{endpoint}_{part}" for endpoint in ENDPOINTS for part in ("time", "event")),
    *("death_time", "contact_time", "start_date", "response"),
]
"""These columns are not read, so a fault in them cannot stop a profile."""


@dataclass(frozen=True)
class Profile:
    """What `profile` found.

    Attributes:
        scores: A row for each sample, with a column for each score.
        levels: A row for each sample and score, with where it lies among the tumours it is compared with.
        notes: What a reader of the scores must know.
        response_rate: The chance of response that an average tumour was given.
    """

    scores: pd.DataFrame
    levels: pd.DataFrame
    notes: list[str]
    response_rate: float

    def write(self, folder: str | Path) -> None:
        """Write both tables, the heatmap and the pages. They replace an earlier profile, and nothing else.

        Raises:
            InputError: The folder cannot be written, or another file has one of their names.
        """
        tables = {pages.SCORES_FILE: self.scores, pages.LEVELS_FILE: self.levels}
        try:
            pages.make_room(folder := Path(folder))
            pages.write_pages(self.scores, self.levels, self.notes, self.response_rate, folder)
            for name, table in tables.items():
                (folder / name).write_bytes(to_csv(table).encode())
        except OSError as error:
            raise InputError(
                f"{error.filename or folder}: {error.strerror}. Choose another folder."
            ) from None


def profile(
    expression: Data,
    unit: str,
    *,
    model: "str | Path | Model | None" = None,
    response_rate: float | None = None,
    **keys: Any,
) -> Profile:
    """Score samples on published signatures. Nothing is trained or downloaded, and no outcome is read.

    Args:
        expression: The matrix: a file in any layout that a study reads, a DataFrame or an AnnData.
        unit: Its unit, such as `counts`, `tpm` or `log2(tpm+1)`.
        model: A saved model or its file, whose scores are added.
        response_rate: The chance of response of an average tumour. Default: 0.3.
        **keys: Any key of a cohort in a study file, such as `clinical`, `mutations` or `cancer_type`.
            A DataFrame can stand in place of a file.

    Raises:
        InputError: A file cannot be read, or has too few of the signatures' genes for any score.
    """
    rate = RESPONSE_RATE if response_rate is None else response_rate
    if not 0 < rate < 1:
        raise InputError(f"The response rate is {rate}. Give a share between 0 and 1, as in 0.2.")
    with cohort_files({"expression": expression, "unit": unit} | keys) as files:
        files = files.model_copy(update={"columns": files.columns | dict.fromkeys(_OUTCOMES)})
        samples, burdens = read_tumours(files)
        found = _profile(samples, burdens, rate)
        if found.scores[[*SCORES]].drop(columns=BURDEN).isna().all(axis=None):
            why = found.scores["note"].dropna()[lambda notes: notes.str.contains("failed library")]
            raise InputError(
                f"{files.expression}: "
                + next(iter(why), "no signature has half of its genes here")
                + ". Give human expression, with symbols, Ensembl or Entrez ids, or a `gene_map`."
            )
        return found if model is None else _with_model(found, model, files, response_rate)


def read_tumours(files: CohortFiles) -> tuple[Samples, pd.DataFrame]:
    """The samples, by the stored gene index, and their mutational burdens."""
    samples = read_samples(files, stored.gene_index())
    if samples.scale == "panel":  # A panel counts one probe for each gene, however long the gene is.
        samples = read_samples(files, replace(stored.gene_index(), lengths={}))
    return samples, mutation_features(samples.cohort.patients, samples.variants, Catalog())


def _profile(samples: Samples, burdens: pd.DataFrame, rate: float) -> Profile:
    patients = samples.cohort.patients
    untreated = patients["note"].isna() | (patients["note"] == NO_CLINICAL_ROW)
    table, levels = profile_cohort(
        samples.cohort, samples.scale, burdens, Prior(), untreated.to_numpy(), rate
    )
    read = patients["note"].where(
        untreated, "no chance of response is given: " + patients["note"].astype(str)
    )
    doubts = (
        patients["sample_id"].isin(samples.verdicts["sex_matches_expression"].samples).map({True: _OTHER_SEX})
    )
    table["note"] = [
        "; ".join(filter(pd.notna, parts)) or None for parts in zip(table["note"], read, doubts, strict=True)
    ]
    ids = patients[["sample_id", "person", "cancer_type"]].rename(columns={"person": "patient_id"})
    unread = samples.exclusions.query("kind == 'sample'")
    unread = unread[~unread["id"].isin(ids["sample_id"]) & ~unread["reason"].str.endswith(NO_CLINICAL_ROW)]
    unread = pd.DataFrame({"sample_id": unread["id"], "note": "not scored: " + unread["reason"]})
    scores = pd.concat([ids.join(table), unread]).sort_values("sample_id", ignore_index=True)
    absent = [name for name in SCORES if name != BURDEN and table[name].isna().all()]
    notes = [
        f"Read {counted(len(scores), 'sample')} and {counted(len(samples.cohort.genes), 'gene')} "
        f"as {samples.unit}.",
        *_against_whom(table["compared_with"]),
        *(f"{counted(n, 'sample')}: {note}." for note, n in scores["note"].value_counts().items()),
        *[f"Not measured by this matrix, and left blank: {', '.join(absent)}."] * bool(absent),
        *["No mutational burden was given, so the chance of response rests on RNA alone."]
        * bool(table[BURDEN].isna().all() and table["response_probability"].notna().any()),
        *[_AS_EXOME] * bool((patients["mutation_assay"].eq("exome") & patients["has_mutations"]).any()),
        *samples.remarks(),
    ]
    return Profile(scores, ids[["sample_id"]].join(levels).reset_index(drop=True), notes, rate)


def _against_whom(groups: pd.Series) -> list[str]:
    counts = groups.value_counts()
    if len(counts) > _MOST_GROUPS_NAMED:
        return [
            f"The samples were compared within {len(counts)} groups, by cancer type. See `compared_with`."
        ]
    return [f"{counted(n, 'sample')} compared with {group}." for group, n in counts.items()]


def _with_model(found: Profile, model: str | Path | Model, files: CohortFiles, rate: float | None) -> Profile:
    """A model that can score none of these samples costs them no other score."""
    from pancancer_assets.api.model import Model

    model = model if isinstance(model, Model) else Model.load(model)
    keys = files.model_dump(exclude_unset=True, by_alias=True)
    try:
        prediction = model.predict(**keys, response_rate=rate if "response" in model.file.lines else None)
    except InputError as error:
        return replace(
            found, notes=[*found.notes, f"The models of {model.about.label} gave no score. {error}"]
        )
    added = prediction.scores.drop(columns=["patient_id", "cancer_type", "note"]).drop_duplicates("sample_id")
    added = added.rename(columns=lambda name: f"model_{name}" if "response" in name else name)
    notes = [note for note in prediction.notes[1:] if note not in found.notes and "Not validated" not in note]
    return replace(
        found,
        scores=found.scores.merge(added, "left", "sample_id"),
        notes=[*found.notes, f"Models of {model.about.label}.", *notes],
    )
