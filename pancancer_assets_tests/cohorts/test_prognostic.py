import pandas as pd
import pytest

from pancancer_assets.cohorts.genes.prognostic import read_prognostic_calls
from pancancer_assets.errors import InputError
from pancancer_assets_tests.cohorts.builders import index, save

GENES = {
    "Gene": ["ENSG00000000001", "ENSG00000099999", "ENSG00000000002"],
    "Gene name": ["GENE1", "C10orf54", "GENE2"],
}


def test_the_layout_since_v24_keeps_tcga_cohorts_only(tmp_path):
    table = GENES | {
        "Cancer": [
            "Breast Invasive Carcinoma (TCGA)",
            "Kidney Chromophobe (TCGA)",
            "Kidney Chromophobe (validation)",
        ],
        "validated prognostic - favorable": [1e-5, "", 1e-6],
        "unprognostic - unfavorable": ["", 0.2, ""],
    }
    assert read_prognostic_calls(
        save(pd.DataFrame(table), tmp_path / "a.tsv.zip"), index()
    ).to_numpy().tolist() == [
        ["GENE1", "Breast Invasive Carcinoma", "BRCA", "favorable", 1e-5, True],
        ["VSIR", "Kidney Chromophobe", "KICH", "unfavorable", 0.2, False],
    ]


def test_the_older_layout_names_organs(tmp_path):
    table = GENES | {"Cancer": "lung cancer", "prognostic.unfavorable": [1e-4, "NA", ""]}
    calls = read_prognostic_calls(save(pd.DataFrame(table), tmp_path / "a.tsv"), index())
    assert calls.to_numpy().tolist() == [["GENE1", "lung cancer", "LUAD,LUSC", "unfavorable", 1e-4, True]]


def test_another_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="expected the Atlas's columns"):
        read_prognostic_calls(save(pd.DataFrame(GENES), tmp_path / "a.tsv"), index())
