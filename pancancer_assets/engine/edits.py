"""How a study differs from the one whose results are published.

Settings and input files are compared directly. That needs no graph, so it is quick, and it holds across
releases, where fingerprints cannot tell.
"""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from pancancer_assets.errors import InputError
from pancancer_assets.lake.database import query_files
from pancancer_assets.lake.store import Store
from pancancer_assets.study.schema import PRESETS, Study

_UNSET = "not set"
_COHORT_FILE = re.compile(r"\w+\.cohorts\.\d+\.(expression|clinical)")


class Edit(NamedTuple):
    """A dotted key of the study, the name that the user knows it by, and how it differs."""

    key: str
    name: str
    how: str

    def __str__(self) -> str:
        return f"{self.name} {self.how}"


def chosen_settings(study: Study) -> list[str]:
    """The dotted keys that the user gave a value of their own. The rest may change with the release."""
    preset, given = _flat(PRESETS[study.preset]), _flat(study.model_dump(exclude_unset=True))
    return [key for key, value in given.items() if key not in preset or preset[key] != value]


def input_files(study: Study) -> dict[str, Path]:
    """The study's files and folders, by dotted key."""
    return {key: value for key, value in _flat(study.model_dump()).items() if isinstance(value, Path)}


def edits(study: Study, store: Store, manifest: dict[str, Any]) -> list[Edit]:
    """The changed inputs, then the changed settings. A file counts by content, so a moved study has none."""
    then, now = _flat(manifest["study"]), _flat(study.model_dump(mode="json"))
    files, recorded = input_files(study), _recorded_digests(store, manifest)
    found = []
    for key, path in files.items():
        if then.get(key) is None:
            found.append(Edit(key, path.name, "was added"))
        elif key in recorded and (digest := digest_if_readable(store, path)) not in recorded[key]:
            found.append(Edit(key, path.name, "has changed" if digest else "cannot be read"))
    keys = {"preset", "seed", *chosen_settings(study), *manifest.get("chosen", []), *recorded}
    for key in sorted(keys - {"name", "note", "schedule", *files}):
        if (before := then.get(key, _UNSET)) != (after := now.get(key, _UNSET)):
            found.append(Edit(key, key, f"was {before} and is now {after}"))
    return found


def has_other_cohorts(study: Study, store: Store, manifest: dict[str, Any]) -> bool:
    """Whether no matrix or clinical table of the published cohorts is in this study, by path or content."""
    then, recorded = _flat(manifest["study"]), _recorded_digests(store, manifest)
    known = {mark for key in filter(_COHORT_FILE.fullmatch, recorded) for mark in (then[key], *recorded[key])}
    return bool(known) and not any(
        str(path) in known or digest_if_readable(store, path) in known
        for key, path in input_files(study).items()
        if _COHORT_FILE.fullmatch(key)
    )


def digest_if_readable(store: Store, path: Path) -> str | None:
    try:
        return store.digests.of_input(path)
    except InputError:
        return None


def _recorded_digests(store: Store, manifest: dict[str, Any]) -> dict[str, set[str]]:
    """For the key of each input that was read, the hashes that it may have had."""
    if "inputs" in manifest:
        return {key: {digest} for key, digest in manifest["inputs"].items()}
    # Release 0.1.0 recorded them only in `provenance`, under the file's name.
    by_name: dict[str, set[str]] = {}
    provenance = manifest["provenance"]
    if store.holds(**provenance):
        with query_files({"provenance": [store.url_of(provenance["name"])]}) as connection:
            for (text,) in connection.sql("SELECT DISTINCT settings FROM provenance").fetchall():
                settings = _flat(json.loads(text))
                for key in (key.removesuffix("sha256") for key in settings if key.endswith(".sha256")):
                    by_name.setdefault(settings[f"{key}file"], set()).add(settings[f"{key}sha256"])
    paths = {key: Path(str(value)) for key, value in _flat(manifest["study"]).items()}
    return {key: by_name[path.name] for key, path in paths.items() if path.root and path.name in by_name}


def _flat(value: Any, key: str = "") -> dict[str, Any]:
    """Every value by its dotted key. A list's own value is its length."""
    if isinstance(value, list | tuple):
        return {key[1:]: f"a list of {len(value)}"} | _flat(dict(enumerate(value)), key)
    if not isinstance(value, dict):
        return {key[1:]: value}
    return {name: leaf for part in value for name, leaf in _flat(value[part], f"{key}.{part}").items()}
