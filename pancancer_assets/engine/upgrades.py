"""Results that an earlier release published. They stay in use until the user asks for new ones."""

from typing import Any

import pandas as pd

from pancancer_assets.engine.graph import plain
from pancancer_assets.engine.plan import Plan
from pancancer_assets.lake.parquet import read_parquet
from pancancer_assets.study.schema import PRESETS, Study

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


def chosen_settings(study: Study) -> list[str]:
    """The dotted keys that the user gave a value of their own. The rest may change with the release."""
    preset, given = _flat(PRESETS[study.preset]), _flat(study.model_dump(exclude_unset=True))
    return [key for key, value in given.items() if key not in preset or preset[key] != value]


def edits_since_publishing(plan: Plan) -> list[str]:
    """The files and settings that the user has changed. Across releases, fingerprints cannot tell."""
    manifest, provenance = plan.store.manifest(), published_table(plan, "provenance")
    assert manifest and provenance is not None
    recorded = " ".join(provenance["settings"].unique())
    files = [
        path.name for path in plan.graph.inputs(plan.graph.steps) if plan.input_digest(path) not in recorded
    ]
    then, now = _flat(manifest["study"]), _flat(plain(plan.study, lambda path: ...))
    keys = {*chosen_settings(plan.study), *manifest.get("chosen", [])} - {"note", "schedule"}
    return files + sorted(key for key in keys if now.get(key) not in (..., then.get(key)))


def _flat(value: Any, key: str = "") -> dict[str, Any]:
    if not value or not isinstance(value, dict | list):
        return {key[1:]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: leaf for part, item in items for name, leaf in _flat(item, f"{key}.{part}").items()}
