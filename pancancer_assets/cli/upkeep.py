"""`pancancer status` and `pancancer clean`."""

from contextlib import nullcontext
from typing import Annotated

import typer

from pancancer_assets.cli.options import DEFAULT_LAKE, Lake, Overrides, StudyFile


def status(
    study: StudyFile,
    show_all: Annotated[bool, typer.Option("--all", help="List fresh tables too.")] = False,
    lake: Lake = DEFAULT_LAKE,
    overrides: Overrides = None,
) -> None:
    """Say what is fresh, stale or missing, and why."""
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.cli.tables import print_rows
    from pancancer_assets.engine import publish
    from pancancer_assets.engine.plan import Plan
    from pancancer_assets.engine.upgrades import UPGRADED, is_upgraded
    from pancancer_assets.engine.upkeep import standings
    from pancancer_assets.study.load import load_study

    plan = Plan(load_study(study, overrides or ()), lake, CATALOGUE)
    tables = list(standings(plan))
    rows = [
        (
            table.table,
            table.state,
            f"{table.counts['fresh']}/{table.counts.total()}",
            "; ".join(table.reasons[:3]),
        )
        for table in tables
        if show_all or table.state != "fresh"
    ]
    if rows:
        print_rows(["table", "state", "fresh", "why"], rows)
    states = [table.state for table in tables]
    print("Tables: " + ", ".join(f"{states.count(state)} {state}" for state in ("fresh", "stale", "missing")))
    if set(states) == {"fresh"} and publish.is_published(plan) and publish.has_report(plan):
        print("The database and the report are up to date.")
    elif is_upgraded(plan):
        print(UPGRADED)
    else:
        print("`pancancer run` brings the database and the report up to date.")


def clean(
    study: StudyFile,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the files, and delete nothing.")] = False,
    lake: Lake = DEFAULT_LAKE,
    overrides: Overrides = None,
) -> None:
    """Delete the files that neither the published result nor the study as it stands needs."""
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.engine.ownership import refuse_anothers
    from pancancer_assets.engine.plan import Plan
    from pancancer_assets.engine.upkeep import delete, unneeded_files
    from pancancer_assets.lake.locks import study_lock
    from pancancer_assets.study.load import load_study

    plan = Plan(load_study(study, overrides or ()), lake, CATALOGUE)
    with nullcontext() if dry_run else study_lock(plan.store, "clean"):
        refuse_anothers(plan.store, plan.study.file, plan.study)  # Another study may have run meanwhile.
        files = unneeded_files(plan)
        if dry_run:
            print("".join(f"{name}\n" for name in files), end="")
        else:
            delete(plan, list(files))
    print(f"{'Would free' if dry_run else 'Freed'} {sum(files.values()) / 1e6:.1f} MB in {len(files)} files.")
