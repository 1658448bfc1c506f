"""Open a user's file, compressed or not, and turn what can go wrong into a message."""

import csv
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from isal import isal_zlib
from xopen import xopen, zstd

from pancancer_assets.errors import InputError

COMPRESSED = (".gz", ".bgz", ".bz2", ".xz", ".zst", ".zip")
MAX_LINE_BYTES = 32 * 2**20
_BYTES_PER_ROW = 256
"""About what a row takes in memory, however short it is in the file."""
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    csv.Error,
    isal_zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    zstd.ZstdError,
)


def plain_name(path: Path) -> Path:
    """The file's name without its compression suffix."""
    return Path(path.stem if path.suffix.lower() in COMPRESSED else path.name)


def extension(path: Path) -> str:
    return plain_name(path).suffix.lower()


@contextmanager
def reading(path: Path, *also: type[Exception]) -> Iterator[None]:
    """Report a missing or damaged file as bad input. `also` are the errors of its format's library."""
    if not path.exists():
        raise InputError(f"{path}: no such file. Paths in a study file are relative to the study file.")
    faults: tuple[type[Exception], ...] = (OSError, *_DAMAGE, *also)
    try:
        yield
    except faults as error:
        cause = str(getattr(error, "strerror", None) or error)[:200]
        raise InputError(f"{path}: cannot be read ({cause}). Check that it is a complete file.") from None


@contextmanager
def open_with_position(path: Path) -> Iterator[tuple[BinaryIO, Callable[[], int]]]:
    """The file's bytes after decompression, and how far into the stored file reading has come."""
    with reading(path), path.open("rb") as stored:
        if path.suffix.lower() != ".zip":
            with xopen(stored, "rb", threads=0) as stream:
                yield stream, stored.tell
            return
        with zipfile.ZipFile(stored) as archive:
            names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
            if len(names) != 1:
                raise InputError(f"{path}: holds {len(names)} files. Unpack it and name the one to read.")
            with archive.open(names[0]) as member:
                yield cast(BinaryIO, member), stored.tell


@contextmanager
def open_bytes(path: Path) -> Iterator[BinaryIO]:
    with open_with_position(path) as (stream, _):
        yield stream


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 become U+FFFD, which is refused in the cells that are used."""
    return data.decode("utf-8-sig", errors="replace")


def read_lines(path: Path, max_bytes: int, whole: bool = True) -> Iterator[str]:
    """The lines of a text file, with any line ending. If all will be read, it is measured beforehand."""
    max_lines = max_bytes // _BYTES_PER_ROW
    too_large = InputError(
        f"{path}: past the limit of {max_bytes // 2**20:,} MB or {max_lines:,} lines for a file of its kind. "
        "Keep only the rows that the study needs."
    )
    with open_bytes(path) as stream:
        require_text(data := stream.read(4096), path)
        size = lines = 0
        while whole and data:
            size, lines = size + len(data), lines + (data.count(b"\n") or data.count(b"\r"))
            if size > max_bytes or lines > max_lines:
                raise too_large
            data = stream.read(2**22)
    with open_bytes(path) as stream, io.TextIOWrapper(stream, "utf-8-sig", errors="replace") as text:
        while line := text.readline(MAX_LINE_BYTES):
            max_bytes -= len(line)
            if max_bytes < 0 or len(line) == MAX_LINE_BYTES:
                raise too_large
            yield line


def require_text(data: bytes, path: Path) -> None:
    if not data.strip():
        raise InputError(f"{path}: the file is empty.")
    if b"\0" in data[:4096]:
        raise InputError(
            f"{path}: not UTF-8 text. Save it as 'CSV UTF-8', or give it its format's extension."
        )
