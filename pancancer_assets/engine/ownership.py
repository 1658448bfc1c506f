"""Whose folder `<lake>/<name>` is. pancancer uses only a folder that it made, and for one study file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pancancer_assets.engine.edits import edits, has_other_cohorts
from pancancer_assets.errors import InputError
from pancancer_assets.lake.layout import OWNER, foreign_file
from pancancer_assets.lake.locks import study_lock
from pancancer_assets.lake.store import Store
from pancancer_assets.study.schema import Study

_REMEDY = "Give this study a `name` of its own, or choose another --lake."


def refuse_anothers(store: Store, file: Path | None, study: Study | None) -> None:
    """Refuse the user's own folder, and another study's. `study` is None while its file has a mistake.

    While the study file that last ran exists, the folder serves that file and exact copies of it. Once it
    has moved, or if none is recorded, the folder serves a study that has any of the published cohorts.
    """
    manifest, owner = store.manifest(), _owner(store)
    if not (manifest or owner) and (found := foreign_file(store)):
        raise InputError(f"{store.url} is not a folder that pancancer made: it holds {found}. {_REMEDY}")
    if file is None or file == owner:
        return
    if _exists(owner):
        if not (study and manifest) or edits(study, store, manifest):
            raise InputError(f"{file}: {store.url} belongs to {owner}, which has the same name. {_REMEDY}")
    elif study and manifest and has_other_cohorts(study, store, manifest):
        raise InputError(
            f"{file}: {store.url} holds the results of a study with the same name and other cohorts. "
            f"{_REMEDY} To give up those results, delete that folder."
        )


@contextmanager
def claimed(store: Store, study: Study) -> Iterator[None]:
    """Hold the study's lock, and record its file as the owner of a folder that has none."""
    with study_lock(store):
        refuse_anothers(store, study.file, study)  # Another study may have held the lock first.
        if study.file and not _exists(_owner(store)):
            # Relative, so that a project that is moved or copied with its lake still owns it.
            place = study.file if store.remote else os.path.relpath(study.file, store.local)
            store.write(OWNER, os.fsencode(place))
        yield


def _owner(store: Store) -> Path | None:
    place = store.read(OWNER)
    return Path(os.path.normpath(store.local / os.fsdecode(place))) if place else None


def _exists(file: Path | None) -> bool:
    return file is not None and os.path.isfile(file)  # noqa: PTH113  (`Path` raises in a closed folder.)
