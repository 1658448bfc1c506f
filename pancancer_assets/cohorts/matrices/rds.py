"""`tcga.rds` (Diener and Resendis-Antonio), the file that the DANN paper starts from."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.matrices.matrix import Matrix, require_size
from pancancer_assets.cohorts.readers.files import reading
from pancancer_assets.cohorts.readers.sheets import frame_as_sheet
from pancancer_assets.errors import InputError


def read_tcga_rds(path: Path) -> tuple[Matrix, pd.DataFrame, pd.DataFrame]:
    """The counts by sample barcode, the clinical table, and each sample's patient."""
    import rdata

    with reading(path, ValueError, NotImplementedError, LookupError), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Missing constructor for R class")
        content = rdata.read_rds(path, default_encoding="utf8")
    try:
        rnaseq, clinical = content["rnaseq"], frame_as_sheet(content["clinical"])
        counts = rnaseq["counts"]
        genes, files = ([str(name) for name in counts.coords[axis].values] for axis in counts.dims)
        samples, features = frame_as_sheet(rnaseq["samples"]), frame_as_sheet(rnaseq["features"])
        barcodes = dict(zip(samples["file_id"], samples["sample_barcode"], strict=True))
        symbols = features.sort_values("symbol").groupby("ensgene")["symbol"].agg("|".join).to_dict()
        sample_sheet = samples[["sample_barcode", "patient_barcode"]]
        names = [barcodes[file] for file in files]
    except AttributeError, IndexError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{path}: not laid out like tcga.rds, a list of `rnaseq` and `clinical`. "
            "Export other R objects with write.table."
        ) from None
    require_size(path, len(genes), len(names))
    values = counts.values.astype(np.float32).T
    matrix = Matrix(path, values, names, genes, [symbols.get(gene, "") for gene in genes])
    return matrix, clinical.rename(columns={"panel": "cancer_type"}), sample_sheet
