"""With the split frozen, nothing that is fitted may notice a change in the held-out patients."""

import shutil

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.evaluation import folds as splits
from pancancer_assets_tests.mortality.helpers import build, simulated

FITTED = [
    "dann_scalers",
    "dann_selected_epochs",
    "dann_epoch_scores",
    "dann_checkpoints",
    "mortality_cluster_summary",
]
PREDICTIONS = ["dann_predictions", "mortality_baseline_predictions", "dann_control_predictions"]
BY_PATIENT = [
    "dann_activations",
    "layer_shap",
    "layer_manifolds",
    "mortality_clusters",
    "input_attributions",
    *PREDICTIONS,
]
QUICK = ["mortality.epochs=4", "mortality.snapshots=[2]"]


@pytest.fixture(scope="module", params=["rigorous", "paper"])
def original(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    overrides = [
        *QUICK,
        f"preset={request.param}",
        "mortality.map_folds=['0']",
        "mortality.network.features=16",
    ]
    overrides += ["mortality.network.head_units=16", "mortality.controls=[lambda_0, permuted_labels]"]
    study = simulated(folder / "study")
    return study, overrides, build(study, folder / "lake", *overrides)


@pytest.fixture
def scrambled(original, tmp_path, monkeypatch):
    """Scramble half of the held-out patients, then compare all that belongs to the others."""
    study, overrides, before = original
    folds = before.read("mortality_folds", fold="0")
    changed = folds.patient_id[folds.split == "test"][::2]
    data = shutil.copytree(study.parent, tmp_path / "study") / "data"
    monkeypatch.setattr(splits, "fold_table", lambda *_, **__: folds.drop(columns="fold"))

    def check(change):
        change(data, changed)
        after = build(data.parent / study.name, tmp_path / "lake", *overrides)
        for table in FITTED + BY_PATIENT:
            old, new = (built.read(table, fold="0") for built in (before, after))
            if table in BY_PATIENT:
                old, new = (frame[~frame.patient_id.isin(changed)] for frame in (old, new))
                assert len(old)
            assert old.equals(new), table
        assert not before.read("dann_history", fold="0").equals(after.read("dann_history", fold="0"))
        return [built.read("dann_predictions", fold="0").query("role == 'main'") for built in (before, after)]

    return check


def test_held_out_labels_reach_nothing(scrambled):
    def change(data, patients):
        clinical = pd.read_csv(data / "atlas_clinical.tsv", sep="\t")
        rows = clinical.index[clinical.patient.isin(patients)]
        labels = ["os_time", "os_event", "pfi_time", "pfi_event", "age", "stage"]
        clinical.loc[rows, labels] = clinical.loc[np.roll(rows, 1), labels].set_axis(rows)
        clinical.to_csv(data / "atlas_clinical.tsv", sep="\t", index=False)

    before, after = scrambled(change)
    assert before.equals(after)


def test_held_out_expression_reaches_nothing_fitted(scrambled):
    def change(data, patients):
        matrix = pd.read_parquet(data / "atlas_expression.parquet")
        rows, genes = matrix["sample"].isin(patients + "_tumour"), matrix.columns.drop("sample")
        matrix.loc[rows, genes] = np.random.default_rng(0).permuted(
            matrix.loc[rows, genes].to_numpy(), axis=1
        )
        matrix.to_parquet(data / "atlas_expression.parquet")

    before, after = scrambled(change)
    assert (before.risk != after.risk).mean() == pytest.approx(0.5, abs=0.01)
