"""Read the Human Protein Atlas's prognostic calls, in the layout up to v23 or the one since."""

from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.readers.cells import column_numbers, name_key
from pancancer_assets.cohorts.readers.sheets import find_column, read_sheet, require_column
from pancancer_assets.errors import InputError

_CALLS = {
    f"{kind}_{direction}": (direction, kind != "unprognostic")
    for kind in ("prognostic", "potential_prognostic", "validated_prognostic", "unprognostic")
    for direction in ("favorable", "unfavorable")
}
_TCGA_CODES = {
    "BLCA": ("urothelial cancer", "bladder urothelial carcinoma"),
    "BRCA": ("breast cancer", "breast invasive carcinoma"),
    "CESC": ("cervical cancer", "cervical squamous cell carcinoma and endocervical adenocarcinoma"),
    "COAD": ("colorectal cancer", "colon adenocarcinoma"),
    "GBM": ("glioma", "glioblastoma multiforme"),
    "HNSC": ("head and neck cancer", "head and neck squamous cell carcinoma"),
    "KICH": ("renal cancer", "kidney chromophobe"),
    "KIRC": ("renal cancer", "kidney renal clear cell carcinoma"),
    "KIRP": ("renal cancer", "kidney renal papillary cell carcinoma"),
    "LIHC": ("liver cancer", "liver hepatocellular carcinoma"),
    "LUAD": ("lung cancer", "lung adenocarcinoma"),
    "LUSC": ("lung cancer", "lung squamous cell carcinoma"),
    "OV": ("ovarian cancer", "ovary serous cystadenocarcinoma", "ovarian serous cystadenocarcinoma"),
    "PAAD": ("pancreatic cancer", "pancreatic adenocarcinoma"),
    "PRAD": ("prostate cancer", "prostate adenocarcinoma"),
    "READ": ("colorectal cancer", "rectum adenocarcinoma"),
    "SKCM": ("melanoma", "skin cutaneous melanoma", "skin cuteneous melanoma"),
    "STAD": ("stomach cancer", "stomach adenocarcinoma"),
    "TGCT": ("testis cancer", "testicular germ cell tumor"),
    "THCA": ("thyroid cancer", "thyroid carcinoma"),
    "UCEC": ("endometrial cancer", "uterine corpus endometrial carcinoma"),
}


def read_prognostic_calls(path: Path, index: GeneIndex) -> pd.DataFrame:
    """A row for each gene and TCGA cancer that the Atlas tested."""
    sheet = read_sheet(path, {"gene", "gene_name", "cancer", *_CALLS}, only_known=True)
    if not any(name_key(name) in _CALLS for name in sheet.columns):
        raise InputError(f"{path}: expected the Atlas's columns, such as `prognostic - favorable`.")
    cancers = require_column(sheet, ["cancer"], path)
    of_tcga = cancers.str.endswith("(TCGA)")
    sheet = sheet[of_tcga] if of_tcga.any() else sheet[cancers != ""]
    symbols = require_column(sheet, ["gene_name", "gene"], path)
    pairs = list(zip(symbols, require_column(sheet, ["gene", "gene_name"], path), strict=True))
    current = {pair: index.match(*pair).gene or pair[0] for pair in set(pairs)}
    tested = pd.DataFrame(
        {
            "gene": [current[pair] for pair in pairs],
            "cancer": cancers[sheet.index].str.removesuffix("(TCGA)").str.strip(),
        },
        sheet.index,
    )
    parts = []
    for key, (direction, prognostic) in _CALLS.items():
        if (cells := find_column(sheet, [key], path)) is not None:
            p_values = column_numbers(cells[cells != ""], path).dropna()
            parts.append(
                tested.loc[p_values.index].assign(
                    direction=direction, p_value=p_values, prognostic=prognostic
                )
            )
    calls = (
        pd.concat(parts)
        .sort_values(["gene", "cancer", "p_value", "direction"])
        .drop_duplicates(["gene", "cancer"])
    )
    codes = {name: _codes_of(name) for name in calls["cancer"].unique()}
    calls.insert(2, "cancer_types", calls["cancer"].map(codes))
    return calls.reset_index(drop=True)


def _codes_of(cancer: str) -> str | None:
    return ",".join(code for code, names in _TCGA_CODES.items() if cancer.lower() in names) or None
