"""One study's place in a lake, which is a folder or an object store."""

import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fsspec

from pancancer_assets.errors import InputError
from pancancer_assets.lake import DEFAULT_LAKE
from pancancer_assets.lake.digests import Digests, digest_of

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def is_remote(lake: str | Path) -> bool:
    return "://" in str(lake)


class Store:
    """Files named relative to `<lake>/<study>`. A file appears whole or not at all.

    `local` holds what must be on a disk: the database, locks and unfinished files. It is the study's own
    folder, unless the lake is an object store, which gets a folder in the default lake.
    """

    def __init__(self, lake: str | Path, study_name: str) -> None:
        self.remote = is_remote(lake)
        if self.remote:
            self.url = f"{str(lake).rstrip('/')}/{study_name}"
            self.local = Path(DEFAULT_LAKE, "_remote", digest_of(self.url)[:8], study_name).resolve()
        else:
            self.local = Path(lake).expanduser().resolve() / study_name
            self.url = str(self.local)
        self.fs = filesystem_of(self.url)
        self.digests = Digests(self.local / "_digests")
        self.scratch = self.local / "_scratch"

    def url_of(self, name: str) -> str:
        return f"{self.url}/{name}"

    def read(self, name: str) -> bytes | None:
        try:
            return self.fs.cat_file(self.url_of(name))
        except FileNotFoundError:
            return None

    def write(self, name: str, content: bytes) -> None:
        with self.draft() as draft:
            draft.write_bytes(content)
            self.commit(draft, name)

    def remove(self, name: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(self.url_of(name))

    def sizes(self, folder: str = "") -> dict[str, int]:
        """Every file under a folder, with its size."""
        root = fsspec.core.strip_protocol(self.url)
        found = self.fs.find(self.url_of(folder), detail=True)
        return {path.removeprefix(f"{root}/"): info["size"] for path, info in found.items()}

    def names(self) -> Iterator[str]:
        """Every file, listed a folder at a time."""
        root = fsspec.core.strip_protocol(self.url)
        for folder, _, files in self.fs.walk(self.url):
            yield from (f"{folder}/{file}".removeprefix(f"{root}/") for file in files)

    @contextmanager
    def draft(self) -> Iterator[Path]:
        """A local path to write to. It is gone afterwards, whether or not it was committed."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        path = self.scratch / f"draft{uuid.uuid4().hex}"
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def commit(self, draft: Path, name: str) -> None:
        if self.remote:
            self.fs.put_file(str(draft), self.url_of(name))
        else:
            move_into_place(draft, self.local / name)

    def holds(self, name: str, size: int, digest: str) -> bool:
        """Whether a file is as it was written. An object store guards content itself, so size is enough."""
        try:
            if self.fs.size(self.url_of(name)) != size:
                return False
            return self.remote or self.digests.of_file(self.local / name) == digest
        except FileNotFoundError:
            return False

    def manifest(self) -> dict[str, Any] | None:
        """What the last finished run published. Refuses a lake that a newer release wrote."""
        try:
            manifest = json.loads(self.read(MANIFEST) or b"")
        except ValueError:
            return None
        except (NotADirectoryError, IsADirectoryError, PermissionError) as error:
            raise InputError(f"{self.url}: cannot be used as a lake ({error}). Check --lake.") from None
        if not (isinstance(manifest, dict) and isinstance(manifest.get("format_version"), int)):
            return None
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.url} has lake format {manifest['format_version']}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade pancancer, or choose another --lake."
            )
        return manifest if manifest.keys() >= {"study", "tables", "receipts"} else None


def filesystem_of(url: str) -> fsspec.AbstractFileSystem:
    if not is_remote(url):
        return fsspec.filesystem("file")
    try:
        return fsspec.filesystem(url.partition("://")[0], use_listings_cache=False)
    except (ImportError, ValueError) as error:
        raise InputError(f"{url}: {error}. An S3 lake needs the `cluster` extra.") from None


def move_into_place(draft: Path, target: Path) -> None:
    """Flushed first, so that a power cut cannot leave the new name on unwritten data."""
    with draft.open("r+b") as stream:
        os.fsync(stream.fileno())
    target.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(target)


def write_whole(target: Path, content: bytes) -> None:
    """Write a local file that is outside a lake, whole or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}")
    draft.write_bytes(content)
    move_into_place(draft, target)
