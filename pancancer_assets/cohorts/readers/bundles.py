"""Folders and tarballs that hold several of a cohort's files, above all cBioPortal studies."""

import re
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pancancer_assets.cohorts.readers.cells import examples
from pancancer_assets.cohorts.readers.files import open_bytes, plain_name, read_lines
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles, follow_up_beside

MAX_UNPACKED_BYTES = 64 * 2**30
_UNUSED = re.compile(r"zscores|methylation|cna|rppa|protein|\.(seg|svs|bam|pdf|png)$", re.IGNORECASE)
_STUDY_FILES = {
    "expression": ("MRNA_EXPRESSION", r"data_(mrna|expression|rna_seq)"),
    "clinical": ("PATIENT_ATTRIBUTES", r"data_clinical_patient"),
    "sample_sheet": ("SAMPLE_ATTRIBUTES", r"data_clinical_sample"),
    "mutations": ("MUTATION_EXTENDED", r"data_mutations?(_extended)?\."),
    "sequenced": ("", r"cases_sequenced"),
}
_UNIT_HINTS = {"tpm": "tpm", "fpkm": "[fr]pkm", "count": "count", "norm": "rsem|expression"}


@contextmanager
def unpacked(files: CohortFiles) -> Iterator[CohortFiles]:
    """The same cohort with each tarball unpacked, and each file of a study under its own key."""
    with tempfile.TemporaryDirectory(prefix="pancancer-") as scratch:
        given = {key: getattr(files, key) for key in ("expression", "clinical", "mutations")}
        tarballs = dict.fromkeys(path for path in given.values() if path and _is_tarball(path))
        folders = {path: Path(scratch, str(number), path.name) for number, path in enumerate(tarballs)}
        try:
            for path, folder in folders.items():
                _extract(path, folder)
            given = {key: folders.get(path, path) for key, path in given.items()}
            yield _with_study_files(files.model_copy(update=given))
        except InputError as error:
            message = str(error)
            for path, folder in folders.items():
                message = message.replace(str(folder), str(path))
            raise InputError(message) from None


def _is_tarball(path: Path) -> bool:
    return plain_name(path).suffix.lower() in (".tar", ".tgz") and not path.is_dir()


def _extract(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    size = 0
    with open_bytes(path) as stream, tarfile.open(fileobj=stream, mode="r|") as archive:
        for member in archive:
            if member.isfile() and not _UNUSED.search(Path(member.name).name):
                size += member.size
                if size > MAX_UNPACKED_BYTES:
                    raise InputError(f"{path}: unpacks to more than the limit of 64 GB.")
                archive.extract(member, folder, filter="data")


def _with_study_files(files: CohortFiles) -> CohortFiles:
    """A key that names a study, or that is left out beside one, gets the study's file."""
    found: dict[str, Path | None] = {}
    owners = {"sample_sheet": "clinical", "sequenced": "mutations"}
    for key in _STUDY_FILES:
        own = getattr(files, key)
        folder = own or getattr(files, owners.get(key, key)) or files.expression
        if not folder.is_dir():
            continue
        candidates = _study_files(folder, key)
        if key == "expression" and candidates:
            found[key] = _choose_expression(candidates, files.unit, folder)
        elif candidates:
            found[key] = candidates[0]
        elif key == "clinical" and own:
            found[key] = next(
                iter(sorted(own.rglob("clinical.tsv")) or _study_files(own, "sample_sheet")), own
            )
            found["follow_up"] = files.follow_up or follow_up_beside(found[key])
        elif key == "mutations" and own and own == files.expression:
            found[key] = None
    return files.model_copy(update=found)


def _study_files(folder: Path, key: str) -> list[Path]:
    """The files that a study's meta files, or failing those its file names, give for a key."""
    kind, pattern = _STUDY_FILES[key]
    declared = []
    for meta_file in sorted(folder.rglob("meta_*.txt")):
        pairs = (line.partition(":") for line in read_lines(meta_file, 2**20))
        meta = {name.strip(): value.strip() for name, _, value in pairs}
        data = meta_file.parent / Path(meta.get("data_filename", "")).name
        if kind in (meta.get("genetic_alteration_type"), meta.get("datatype")) and data.is_file():
            declared.append(data)
    named = declared or sorted(path for path in folder.rglob("*") if re.match(pattern, path.name.lower()))
    return [
        path for path in named if not re.search("zscore|mirna|normal_samples|uncalled", path.name.lower())
    ]


def _choose_expression(candidates: list[Path], unit: str, folder: Path) -> Path:
    unit = unit.lower().replace("rpkm", "fpkm")
    hints = [hint for name, hint in _UNIT_HINTS.items() if name in unit] or _UNIT_HINTS.values()
    for hint in (*hints, ""):
        if matching := [path for path in candidates if re.search(hint, path.name.lower())]:
            break
    if len(matching) > 1:
        names = examples(path.name for path in matching)
        raise InputError(f"{folder}: has several expression files ({names}). Name one as `expression`.")
    return matching[0]
