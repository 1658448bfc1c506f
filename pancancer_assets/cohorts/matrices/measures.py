"""Choose by the unit among a sample's columns of counts, TPM and FPKM."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pancancer_assets.cohorts.matrices.matrix import Matrix
from pancancer_assets.cohorts.readers.cells import examples, name_key
from pancancer_assets.cohorts.readers.files import plain_name
from pancancer_assets.errors import InputError

_MEASURES = {
    "tpm": "tpm_unstranded|tpm",
    "counts": "unstranded|(expected_|raw_|read_?|est_)?counts?|numreads",
    "fpkm": "fpkm_unstranded|[fr]pkm",
    "normalized": "fpkm_uq_unstranded|normali[sz]ed_counts?",
    "cpm": "cpm",
    "": "stranded_(first|second)|scaled_estimate",
}
_NAMES = "|".join(_MEASURES.values()).replace("_", "[_. ]")
_MEASURED = [
    re.compile(rf"(?:(?P<sample>.*?)[-_. ])??(?P<measure>{_NAMES})", re.IGNORECASE),
    re.compile(rf"(?P<measure>{_NAMES})[-_. ](?P<sample>.+)", re.IGNORECASE),
]
FILE_ENDING = re.compile(
    r"(\.rna_seq)?(^|[._-])(augmented_star_gene_counts\.tsv|(rsem\.)?genes\.results|quant(\.genes)?\.sf"
    r"|abundance\.tsv|(htseq[._])?counts(\.t[sx][vt])?)$|[._-]?ReadsPerGene\.out\.tab$"
)


def sample_of(path: Path) -> str:
    """The sample of a file that holds one: its name, or its folder's where the tool names the file."""
    name = plain_name(path)
    return FILE_ENDING.sub("", name.name if FILE_ENDING.search(name.name) else name.stem) or path.parent.name


def chosen_measure(names: Sequence[str], quantity: str | None, path: Path) -> str:
    """The name that stands for the quantity. With none stated, TPM is preferred."""
    for pattern in [_MEASURES.get(quantity)] if quantity else _MEASURES.values():
        if found := [name for name in names if pattern and re.fullmatch(pattern, name_key(name))]:
            return found[0]
    raise InputError(f"{path}: no column for the unit {quantity or 'tpm'}. Found {examples(names, 9)}.")


def one_measure(matrix: Matrix, quantity: str | None) -> Matrix:
    """A file's columns may be `TPM` and `FPKM` of one sample, or `S1_count` and `S1_fpkm` of several."""
    parts = [
        next(filter(None, (form.fullmatch(name) for form in _MEASURED)), None) for name in matrix.samples
    ]
    named = {at: (part["sample"] or "", part["measure"]) for at, part in enumerate(parts) if part}
    samples = {sample for sample, _ in named.values()}
    several = samples == {""} or len(samples) < len(set(named.values()))
    if not several or 2 * len(named) < len(parts):
        return matrix
    measure = chosen_measure([measure for _, measure in named.values()], quantity, matrix.path)
    kept = [at for at in named if named[at][1] == measure]
    matrix.record.add(matrix.path, "values", "chosen", measure, None, len(kept))
    for at in sorted({*range(len(parts))} - {*kept}):
        matrix.record.add(matrix.path, "columns", "unused", matrix.samples[at])
    names = [named[at][0] or sample_of(matrix.path) for at in kept]
    return replace(matrix, values=matrix.values[kept], samples=names)
