"""`pancancer check`."""

import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pancancer_assets.cli.options import DEFAULT_LAKE, Lake, Overrides, StudyFile
from pancancer_assets.study.sources import download_for

if TYPE_CHECKING:
    import pandas as pd

    from pancancer_assets.engine.build import Build

_OUTCOMES = {"mortality": ("endpoint_event", "deaths"), "response": ("responder", "responders")}
_SHOWN = 7
_ENDPOINTS = {"mortality": ("endpoint",), "response": ("os", "pfs")}


def check(study: StudyFile, lake: Lake = DEFAULT_LAKE, overrides: Overrides = None) -> None:
    """Read the inputs: what is kept, what is dropped and why, and what a run will cost. Trains nothing."""
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.cli.progress import progress
    from pancancer_assets.engine.build import Build
    from pancancer_assets.study.load import load_study

    build = Build(load_study(study, overrides or ()), lake, CATALOGUE)
    if not _has_processed_reads(build):
        return
    with progress(build.study.name):
        _read_inputs(build)
    print(f"{build.study.name}{' (simulated data)' * build.study.simulated}, preset {build.study.preset}")
    lines = [line for line in _OUTCOMES if getattr(build.study, line)]
    for line in lines:
        for part in [line, *[f"{line}_validation"] * bool(getattr(build.study, line).validation_cohorts)]:
            _print_kept(build, line, part)
            _print_follow_up(build.read(f"{part}_patients"), line)
            _print_reading(build.read(f"{part}_reading"))
            _print_left_out(build.read(f"{part}_exclusions"))
            _print_checks(build.read(f"{part}_checks"))
        if f"{line}_further_values" in build.graph.tables:
            _print_further(build, line)
        _print_hypotheses(build, line)
    _print_estimate(build, lines)


def _has_processed_reads(build: Build) -> bool:
    """Say what outside programs need. They take hours, so they are not run here."""
    from pancancer_assets.catalogue import NEEDS
    from pancancer_assets.engine.machine import free_memory

    for group, needs in NEEDS.items():
        steps = [step for step in build.graph.steps if step.group == group and step.over]
        if not all(map(build.is_fresh, steps)):
            disk = next(filter(Path.exists, [build.store.local, *build.store.local.parents]))
            print(*needs(build.study, shutil.disk_usage(disk).free, free_memory()), sep="\n")
            print(f"The cohorts can be checked once `pancancer run --select {group}` has processed these.")
            return False
    return True


def _read_inputs(build: Build) -> None:
    """Run the steps that read files and need no model. A later run finds their tables in the lake."""
    graph = build.graph
    for path in sorted(graph.inputs(graph.steps), key=lambda path: download_for(path) is not None):
        build.download(path)
        build.input_digest(path)
    for step in graph.steps:
        if step.name.endswith("_profiles"):  # It scores patients, and reads no file of the study.
            continue
        needs_only_inputs = all(graph.makers[name].group.endswith("inputs") for name in graph.upstream(step))
        if step.group.endswith("inputs") or (graph.inputs([step]) and needs_only_inputs):
            build.ensure(step, graph.shapes[step].cells)


def _print_kept(build: Build, line: str, part: str) -> None:
    patients, (outcome, counted) = build.read(f"{part}_patients"), _OUTCOMES[line]
    more = f"{len(build.read(f'{line}_genes')):,} genes" if part == line else "never trained on"
    print(f"\n{part.capitalize().replace('_', ' ')}: {len(patients):,} patients, {more}")
    if line == "mortality" and (title := patients["endpoint"].max()) != "OS":
        counted = f"{title} events"
    counts = {"patients": (outcome, "size"), counted: (outcome, "sum"), "types": ("cancer_type", "nunique")}
    if line == "response":
        counts["sequenced"] = ("has_mutations", "sum")
    units = build.read(f"{part}_units").set_index("cohort")
    cohorts = patients.groupby("cohort", sort=False).agg(**counts)
    _print(
        cohorts.assign(unit=units["unit"].mask(units["inferred"], units["unit"] + ", inferred")).reset_index()
    )


def _print_further(build: Build, line: str) -> None:
    joined = build.read(f"{line}_further_values")["cohort"].value_counts(sort=False)
    sizes = build.read(f"{line}_patients")["cohort"].value_counts()
    counts = ", ".join(f"{count:,} of {sizes[name]:,} patients in {name}" for name, count in joined.items())
    print(f"\nFurther features: {len(build.read(f'{line}_further_features')):,}, for {counts}.")


def _print_follow_up(patients: pd.DataFrame, line: str) -> None:
    """The times as they were read, so that a wrong unit or an unrecognised column shows before a run."""
    from pancancer_assets.cli.tables import print_rows
    from pancancer_assets.cohorts.clinical.vocabulary import DAYS_IN

    rows, unread = [], []
    for endpoint in _ENDPOINTS[line]:
        time, event = f"{endpoint}_time", f"{endpoint}_event"
        known = patients.dropna(subset=[time, event])
        for cohort, own in known.groupby("cohort", sort=False):
            months = (own[time] / DAYS_IN["months"]).agg(["median", "max"]).round(1)
            title = own["endpoint"].iloc[0] if line == "mortality" else endpoint.upper()
            rows.append((cohort, title, len(own), int(own[event].sum()), *months))
        if known.empty and line == "response":
            unread.append(
                f"No {endpoint.upper()} was read. It is optional, and takes two columns: "
                f"`columns: {{{time}: NAME, {event}: NAME}}`."
            )
    print()
    if rows:
        print_rows(["cohort", "endpoint", "patients", "events", "median_months", "longest_months"], rows)
    for note in unread:
        print(note)


def _print_reading(reading: pd.DataFrame) -> None:
    """Each role's column, and what its commonest labels became. Roles with no more to say share a line."""
    # Samples and genes that were left out get their own table, and dropped calls are under `variants`.
    apart = reading["role"].isin(["samples", "patients", "genes", "filter", "mutation_status"])
    shown = reading[(reading["n"] > 0) & ~apart | (reading["action"] == "merged")]
    for cohort, entries in shown.groupby("cohort", sort=False):
        alone = (entries["action"] == "chosen") & ~entries["role"].duplicated(keep=False)
        chosen = [f"{entry.role} {_in_words(entry)}" for entry in entries[alone].itertuples()]
        print(f"\nHow {cohort} was read:\n  {', '.join(chosen)}")
        for role, own in entries[~alone].groupby("role", sort=False):
            order = sorted(own.itertuples(), key=lambda entry: (entry.action != "chosen", -entry.n))
            parts = [_in_words(entry) for entry in order]
            more = f", and {len(parts) - _SHOWN} more" * (len(parts) > _SHOWN)
            print(f"  {role}: {', '.join(parts[:_SHOWN])}{more}")


def _in_words(entry: Any) -> str:
    became = entry.became if isinstance(entry.became, str) else ""
    if entry.action == "chosen":
        return (
            f"from {entry.written!r}"
            + f" as {became}" * (became not in ("", entry.written))
            + f" ({entry.n})"
        )
    if entry.action == "unused":
        return f"{entry.written} unused" + f" ({entry.n})" * (entry.n > 1)
    became = became or entry.action
    return entry.written + f" -> {became}" * (became != entry.written) + f" ({entry.n})"


def _print_left_out(exclusions: pd.DataFrame) -> None:
    print("\nLeft out:" if len(exclusions) else "\nNo sample or gene is left out.")
    if len(exclusions):
        ids = exclusions.groupby(["kind", "cohort", "reason"])["id"]
        reasons = ids.agg(n="size", such_as=lambda some: ", ".join(some.iloc[:3])).reset_index()
        _print(reasons.sort_values(["kind", "cohort", "n"], ascending=[False, True, False]))


def _print_checks(checks: pd.DataFrame) -> None:
    results = checks["result"]
    untested = checks["check_name"][results == "not tested"]
    print(f"\n{(results == 'passed').sum()} of {len(checks) - len(untested)} checks passed.")
    if len(untested):
        print(f"  {len(untested)} more were not tested: {', '.join(untested.unique())}.")
    for row in checks[results.isin(["warning", "accepted"])].itertuples():
        lead = "Accepted for" if row.result == "accepted" else "Look at"
        print(f"  {lead} {row.cohort}, {row.check_name}: {row.detail}")


def _print_hypotheses(build: Build, line: str) -> None:
    if f"{line}_signatures" in build.graph.tables:
        signatures = build.read(f"{line}_signatures")
        print(f"\nYour signatures ({len(signatures):,}), the least measured first:")
        order = (signatures["genes_measured"] / signatures["genes"]).argsort(kind="stable")
        _print(signatures.iloc[order[:_SHOWN]].drop(columns="position").fillna(""))
    if f"{line}_predictors" in build.graph.tables:
        print("\nYour predictors:")
        _print(build.read(f"{line}_predictors"))


def _print_estimate(build: Build, lines: list[str]) -> None:
    from pancancer_assets.study.estimate import Size, estimate

    sizes = {}
    for line in lines:
        sets = build.read(f"{line}_gene_sets").query("collection == 'gene_sets'")
        types, genes = build.read(f"{line}_patients")["cancer_type"], build.read(f"{line}_genes")
        sizes[line] = Size(len(types), len(genes), types.nunique(), sets["gene_set"].nunique(), len(sets))
    cost = estimate(build.study, sizes)
    free = shutil.disk_usage(build.store.local).free
    print(f"\nEstimate for a full run: {cost}.")
    if cost.disk > free and not build.store.remote:
        print(f"The lake's disk has only {free / 1e9:.1f} GB free. Choose another --lake.")


def _print(table: pd.DataFrame) -> None:
    from pancancer_assets.cli.tables import print_rows

    print_rows(list(table.columns), list(table.itertuples(index=False)))
