"""Fetch a public file into the cache. A file appears there only once it is whole and checked."""

import filecmp
import gzip
import json
import logging
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import pooch
import requests
from filelock import FileLock

from pancancer_assets.downloads.gene_sets import CONVERTERS
from pancancer_assets.errors import InputError
from pancancer_assets.study.sources import Download

MIRROR_VARIABLE = "PANCANCER_MIRROR"
TIMEOUTS = (10.0, 60.0)  # Seconds to connect, and seconds of silence in a transfer.
RETRIES = 2
CHUNK = 2**20

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)


class _Unusable(Exception):
    """An address gave nothing that can be kept."""


def fetch(download: Download, refresh: bool = False) -> Path:
    """The file's path in the cache. `refresh` downloads it again, and keeps the old one on any failure.

    `download.json` beside the file records where and when it came from, and its SHA-256.
    """
    path = download.path
    if path.exists() and not refresh:
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_name(".lock")):
        if path.exists() and not refresh:
            return path
        for abandoned in path.parent.glob(".partial-*"):
            shutil.rmtree(abandoned)
        failures = []
        for url in map(_mirrored, download.urls):
            try:
                _fetch_from(url, download)
                return path
            except _Unusable as failure:
                failures.append(f"  {url}: {failure}")
    raise InputError(
        "\n".join([f"Could not download the source {download.name}:", *failures])
        + "\nCheck the network and the source's name, or get the file yourself and give its path instead."
        + "\n`genes` and gene sets are optional: to go on without one, delete its line in the study file."
    )


def _mirrored(url: str) -> str:
    mirror = os.environ.get(MIRROR_VARIABLE)
    return f"{mirror.rstrip('/')}/{url.removeprefix('https://')}" if mirror else url


def _fetch_from(url: str, download: Download) -> None:
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=download.path.parent) as scratch:
        file = _transfer(url, Path(scratch), download)
        sha256 = pooch.file_hash(str(file))
        try:
            file = _unzip(file, download.member) if download.member else file
            _check_content(file, download)
            if convert := CONVERTERS.get(download.name):
                file.write_bytes(convert(file).encode())
        except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
            raise _Unusable(f"not the expected file ({error})") from None
        if download.path.exists() and filecmp.cmp(file, download.path, shallow=False):
            return
        record = {"url": url, "sha256": sha256, "date": datetime.now(UTC).date().isoformat()}
        download.path.with_name("download.json").write_text(json.dumps(record, indent=1) + "\n")
        file.replace(download.path)


def _transfer(url: str, folder: Path, download: Download) -> Path:
    name = "received"
    log.info("Downloading %s from %s", download.name, url)
    files = pooch.create(
        folder, "", registry={name: download.sha256}, urls={name: url}, retry_if_failed=RETRIES
    )
    downloader = pooch.HTTPDownloader(progressbar=sys.stderr.isatty(), chunk_size=CHUNK, timeout=TIMEOUTS)
    try:
        return Path(files.fetch(name, downloader=downloader))
    except requests.HTTPError as error:
        raise _Unusable(f"HTTP status {error.response.status_code}") from None
    except requests.exceptions.SSLError as error:
        raise _Unusable(f"the secure connection failed ({error})") from None
    except requests.RequestException:
        raise _Unusable("no connection, or the transfer broke off") from None
    except ValueError:
        raise _Unusable(f"its SHA-256 is not the published {download.sha256}") from None


def _unzip(archive: Path, member: str) -> Path:
    target = archive.with_name("member")
    with zipfile.ZipFile(archive) as files:
        names = [name for name in files.namelist() if PurePosixPath(name).name == member]
        if not names:
            raise ValueError(f"the archive has no {member}")
        with files.open(names[0]) as packed, target.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    return target


def _check_content(file: Path, download: Download) -> None:
    """Reading a gzip file to its end checks its CRC, the only checksum that most services give."""
    with gzip.open(file) if download.file.endswith(".gz") else file.open("rb") as stream:
        if not re.search(download.header.encode(), stream.read(2**16)):
            raise ValueError("it does not start as this source does")
        while stream.read(CHUNK):
            pass
