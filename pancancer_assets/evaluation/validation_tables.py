"""The tables that each line's validation gives."""

from collections.abc import Iterable

import pandas as pd

from pancancer_assets.lake.declare import (
    COHORT,
    MODEL,
    PATIENT_ID,
    REASON,
    ROLE,
    SCORE,
    TITLE,
    Column,
    Table,
    integer,
    number,
    text,
)


def validation_tables(line: str, headline: str, predicted: list[Column], measures: list[str]) -> list[Table]:
    """`headline` is the main metric. `predicted` and `measures` of missing genes are `predict`'s columns."""
    name = f"{line}_validation"
    return [
        Table(
            name,
            "Whether each validation cohort could be scored.",
            [COHORT],
            [
                integer("patients", f"Its patients in `{name}_patients`."),
                integer("scored", "Those who have a score and the outcome, and did not train the model."),
                *(number(f"{line}_{each}", "Their median, as `predict` gives it.") for each in measures),
                text("note", "How its samples were scaled or why they were refused, with the count of each."),
                text("reason", "Why the cohort has no score. NULL if it has one."),
            ],
            summary=f"SELECT cohort, patients, scored, reason FROM {name}",
        ),
        Table(
            f"{name}_predictions",
            "What `predict` gives for each scored patient of the validation cohorts.",
            [COHORT, PATIENT_ID],
            predicted,
        ),
        Table(
            f"{name}_scores",
            "The final model and every baseline on the validation cohorts, with 95% bootstrap intervals and "
            "paired differences. Pooled ranks compare patients of one cohort only.",
            [
                MODEL,
                text("subset_kind", "`cohort`, or `all` for the pooled estimate."),
                text("subset", "The cohort, or `all`."),
                text("metric", f"As in `{line}_scores`. `{headline}` is the headline."),
            ],
            [ROLE, TITLE, *SCORE, REASON],
            summary=f"SELECT model, role, value AS {headline}, ci_low, ci_high FROM {name}_scores "
            f"WHERE subset_kind = 'all' AND metric = '{headline}' ORDER BY value DESC",
        ),
    ]


def as_declared(tables: list[Table], frames: Iterable[pd.DataFrame]) -> tuple[pd.DataFrame, ...]:
    """Each frame with just its table's columns."""
    names = ([column.name for column in table.columns] for table in tables)
    return tuple(frame.reindex(columns=own) for frame, own in zip(frames, names, strict=True))
