"""`pancancer compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pancancer_assets.cli.options import DEFAULT_LAKE, Lake, Overrides
from pancancer_assets.cli.sql import caveat_on
from pancancer_assets.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from pancancer_assets.api.results import Results

_SHOWN_SETTINGS = 8
_READING = """
A difference is this run's score minus the first run's, on the patients whom both predicted. Its 95% interval
covers the sampling of patients, and not the chance in training: to see that, compare several seeds."""


def compare(
    studies: Annotated[
        list[str],
        typer.Argument(
            metavar="STUDY...",
            help="Study files, names of runs in the lake, or their folders. The first is the reference.",
        ),
    ],
    every_model: Annotated[
        bool, typer.Option("--all", help="Also the variants, baselines and controls.")
    ] = False,
    csv: Annotated[bool, typer.Option("--csv", help="Print the table as CSV.")] = False,
    lake: Lake = DEFAULT_LAKE,
    overrides: Overrides = None,
) -> None:
    """Set finished runs side by side, with paired differences on the patients that they share."""
    from pancancer_assets.api import comparison
    from pancancer_assets.api.sheets import to_csv

    settings = [text.partition("=") for text in overrides or ()]
    names = [value.strip() for key, _, value in settings if key.strip() == "name"]
    if len(studies) == 1 and len(names) > 1 and len(names) == len(settings):
        studies, overrides = names, None
    if len(studies) < 2 or names[1:] * bool(overrides):
        raise InputError(
            "Name two or more runs. To compare seeds, use `pancancer run STUDY --set seed=1 --set "
            "name=seed1`, and then `pancancer compare STUDY seed1`."
        )
    if overrides and not any(Path(study).is_file() for study in studies):
        raise InputError("--set applies to study files, and none is given. A run's name is enough.")
    runs = [open_run(study, lake, overrides or []) for study in studies]
    table = comparison.compare(*runs, every_model=every_model)
    if csv:
        print(to_csv(table), end="")
        return
    first, *others = comparison.labels(runs)
    print(f"Beside {first}:")
    for label, run in zip(others, runs[1:], strict=True):
        found = comparison.differences(run, runs[0]) or ["the same settings and inputs"]
        more = [f"and {len(found) - _SHOWN_SETTINGS} more"] * (len(found) > _SHOWN_SETTINGS)
        print(f"  {label}: {'; '.join(found[:_SHOWN_SETTINGS] + more)}")
    for (line, scheme, metric), rows in table.groupby(["line", "scheme", "metric"], sort=False):
        print(f"\n{line.title()}, {scheme}, {metric}")
        _print_scores(rows)
    print(_READING)


def open_run(study: str, lake: str, overrides: list[str]) -> Results:
    """The results of a study file, of a name in the lake, or in a folder."""
    from pancancer_assets.api.results import Results
    from pancancer_assets.lake.store import MANIFEST, Store, is_remote
    from pancancer_assets.study.load import study_name

    path = Path(study)
    if path.is_file() or path.suffix.lower() in (".yaml", ".yml"):
        store = Store(lake, study_name(path, overrides))
        if caveat := caveat_on(path, overrides, store):
            typer.echo(f"Warning: {caveat}", err=True)
        return Results(store.url)
    is_folder = is_remote(study) or study != path.name or (path / MANIFEST).is_file()
    return Results(study if is_folder else Store(lake, study).url)


def _print_scores(rows: pd.DataFrame) -> None:
    from pancancer_assets.api.comparison import OTHER_PATIENTS
    from pancancer_assets.cli.tables import print_rows

    cells = [
        [
            row.model,
            row.run,
            _estimate(row.value, row.ci_low, row.ci_high, ".3f"),
            row.n,
            row.shared or "",
            _estimate(row.difference, row.difference_low, row.difference_high, "+z.3f"),
            (row.note or "").replace(OTHER_PATIENTS, _on_shared(row)),
        ]
        for row in rows.astype(object).where(rows.notna(), None).itertuples()
    ]
    print_rows(["model", "run", "score", "patients", "shared", "difference", "note"], cells)
    main = rows[rows["role"] == "main"]
    alike = main["n"].nunique() == 1 and main["shared"][1:].eq(main["n"][1:]).all()
    if len(main) > 2 and alike and main["difference"].count() == len(main) - 1:
        mean, spread = main["value"].agg(["mean", "std"])
        print(f"The main model's mean over these {len(main)} runs is {mean:.3f}, with an SD of {spread:.3f}.")


def _on_shared(row: Any) -> str:
    here, there = (_estimate(value, None, None, ".3f") for value in (row.shared_value, row.shared_first))
    return f"other patients: {here} against {there} on those shared"


def _estimate(value: Any, low: Any, high: Any, form: str) -> str:
    if value is None:
        return ""
    return f"{value:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")
