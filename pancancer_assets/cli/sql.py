"""`pancancer sql`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pancancer_assets.cli.options import DEFAULT_LAKE, Lake, Overrides, StudyFile
from pancancer_assets.errors import InputError

if TYPE_CHECKING:
    from pancancer_assets.lake.store import Store

SHOWN_ROWS = 200
SHOWN_EDITS = 4


def sql(
    study: StudyFile,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help='Such as "FROM leaderboard" or "SHOW TABLES".')
    ],
    csv: Annotated[bool, typer.Option("--csv", help="Print every row as CSV.")] = False,
    lake: Lake = DEFAULT_LAKE,
    overrides: Overrides = None,
) -> None:
    """Query a study's results."""
    import duckdb

    from pancancer_assets.cli.tables import print_csv, print_result
    from pancancer_assets.lake.database import open_results
    from pancancer_assets.lake.store import Store
    from pancancer_assets.study.load import study_name

    store = Store(lake, study_name(study, overrides or ()))
    caveat = caveat_on(study, overrides or [], store)
    with open_results(store) as connection:
        if (store.manifest() or {})["study"]["simulated"]:
            typer.echo("Simulated data.", err=True)
        try:
            statements = connection.extract_statements(query)
            if not statements:
                raise InputError('The query is empty. Try "SHOW TABLES".')
            for number, statement in enumerate(statements):
                print(end="\n" if number else "")
                if csv:
                    print_csv(connection.execute(statement))
                else:
                    print_result(connection.execute(statement), SHOWN_ROWS)
        except duckdb.IOException as error:
            raise InputError(
                f"{error}\nIf a file of the lake is damaged, `pancancer run` makes it again."
            ) from None
        except duckdb.Error as error:
            raise InputError(str(error)) from None
    if caveat:
        typer.echo(f"Warning: {caveat}", err=True)


def caveat_on(path: Path, overrides: list[str], store: Store) -> str | None:
    """The last good results outlive an edit, which is then named. A `--set` that they lack is refused."""
    from pancancer_assets.engine.edits import edits
    from pancancer_assets.engine.ownership import refuse_anothers
    from pancancer_assets.study.load import load_study, located

    asked = tuple(f"{key}." for text in overrides if (key := text.partition("=")[0].strip()) != "name")
    try:
        study = load_study(path, overrides)
    except InputError as error:
        if asked:
            raise
        refuse_anothers(store, located(path), None)
        return f"these are the results of the last finished run. The study file now has a mistake:\n{error}"
    refuse_anothers(store, study.file, study)
    manifest = store.manifest()
    found = edits(study, store, manifest) if manifest else []
    if refused := [edit for edit in found if f"{edit.key}.".startswith(asked)]:
        raise InputError(
            f"{store.url} has no results for this --set: since its last run, {refused[0]}. "
            "Use `pancancer run` first, with the same --set. To keep both results, add --set name=NAME."
        )
    if not found:
        return None
    more = [f"and {len(found) - SHOWN_EDITS} more"] * (len(found) > SHOWN_EDITS)
    named = "; ".join([*map(str, found[:SHOWN_EDITS]), *more])
    return f"these results are not those of {path} as it stands: {named}. `pancancer run` updates them."
