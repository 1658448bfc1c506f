"""Sample and patient ids: how they are compared, and what a TCGA barcode says."""

import re
from functools import lru_cache

from pancancer_assets.cohorts.readers.cells import fold

_TCGA = re.compile(r"(TCGA)[-._](\w\w)[-._]([A-Z0-9]{4})(?:[-._](\d\d)[A-Z]?)?(?:[-._].*)?", re.IGNORECASE)


@lru_cache(2**17)
def id_key(text: str) -> str:
    """An id in one letter case, without what R does to a column's name or pandas to a whole number."""
    whole = re.sub(r"^(\d+)\.0$", r"\1", fold(text).strip())
    return re.sub(r"^x(?=\d)", "", re.sub(r"[-.\s]", "-", whole))


def loose_key(text: str) -> str:
    """An id without its punctuation and leading zeros. It is too loose to join by."""
    return re.sub(r"[\W_]|(?<!\d)0+(?=\d)", "", id_key(text))


def tcga_patient(sample: str) -> str | None:
    barcode = _TCGA.fullmatch(sample)
    return "-".join(barcode.groups()[:3]).upper() if barcode else None


def tcga_sample_code(sample: str) -> int | None:
    """1 to 9 for tumours, and 10 or more for normal tissue, controls and cell lines."""
    barcode = _TCGA.fullmatch(sample)
    return int(barcode[4]) if barcode and barcode[4] else None


def tcga_sample(sample: str) -> str | None:
    """The barcode up to its sample code, which the RNA and DNA of one sample share."""
    code = tcga_sample_code(sample)
    return None if code is None else f"{tcga_patient(sample)}-{code:02}"


def patient_by_pattern(sample: str, pattern: str) -> str | None:
    found = re.search(pattern, sample)
    return found and found[1 if found.re.groups else 0]
