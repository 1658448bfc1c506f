"""Results that an earlier release published. They stay in use until the user asks for new ones."""

import pandas as pd

from pancancer_assets.engine.edits import edits
from pancancer_assets.engine.plan import Plan
from pancancer_assets.lake.parquet import read_parquet

UPGRADED = (
    "pancancer was upgraded since these results were made. They stay in use, and nothing is recomputed "
    "until you start `pancancer run`, or the study's refresh job in the UI."
)


def is_upgraded(plan: Plan) -> bool:
    """Whether this release would compute a published table differently, or has a step that is new."""
    if (manifest := plan.store.manifest()) is None:
        return False
    code = manifest.get("code", {})
    published = [step for step in plan.graph.steps if step.tables[0].name in manifest["tables"]]
    changed = any(code.get(step.name) != step.version for step in published)
    return changed or any(step.name not in code for step in plan.graph.steps)


def published_table(plan: Plan, name: str) -> pd.DataFrame | None:
    """A table as it was last published, whether or not it is fresh."""
    entry = (plan.store.manifest() or {"tables": {}})["tables"].get(name)
    return entry and read_parquet(plan.store.fs, [plan.store.url_of(file) for file in entry["files"]], None)


def edits_since_publishing(plan: Plan) -> list[str]:
    """The files and settings that the user has changed."""
    manifest = plan.store.manifest()
    assert manifest
    return [edit.name for edit in edits(plan.study, plan.store, manifest)]
