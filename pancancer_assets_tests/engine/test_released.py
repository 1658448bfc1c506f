"""What users stored with a release still opens, and is not recomputed unasked."""

import json
import tarfile

import dagster as dg
import numpy as np
import pandas as pd
import pytest

from pancancer_assets import InputError, Model, Results, compute
from pancancer_assets.defs.assemble import definitions_for
from pancancer_assets.defs.target import Target
from pancancer_assets.study.simulate import write_simulated_study
from pancancer_assets_tests.programs import Workspace, published, read_only


@pytest.fixture
def released(shared_data, tmp_path):
    with tarfile.open(shared_data.parent / "released" / "0.1.0.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Workspace(tmp_path / "study" / "study.yaml", tmp_path / "lake", "released")


def expected(released, name):
    return pd.read_csv(released.lake.parent / "expected" / f"{name}.csv", dtype={"fold": str})


def test_every_table_opens_with_its_stored_rows(released):
    results = Results(released.results)
    manifest = json.loads((released.lake / "released" / "manifest.json").read_text())
    assert set(results.tables.index) == set(manifest["tables"])
    stored = results.sql("SELECT table_name, sum(row_count) FROM provenance GROUP BY ALL").to_numpy()
    assert all(len(results.table(name)) == rows for name, rows in stored)
    for name, value in {
        "leaderboard": "value",
        "mortality_predictions": "risk",
        "response_predictions": "probability",
    }.items():
        np.testing.assert_allclose(
            np.sort(results.table(name)[value]), np.sort(expected(released, name)[value])
        )
    assert results.mortality_latents().n_obs == 150
    with pytest.raises(InputError, match="Run the study again"):
        results.pathway_figure(results.table("pathway_masks").pathway[0])


@pytest.mark.parametrize(
    ("stored", "expression", "unit", "given"),
    [
        (
            "predict_atlas_risk",
            "atlas_expression.parquet",
            "log2(normalized+1)",
            {"clinical": "atlas_clinical.tsv"},
        ),
        (
            "predict_trial_1",
            "simulated_trial_1/expression.tsv",
            "tpm",
            {"clinical": "simulated_trial_1/clinical.tsv"},
        ),
    ],
)
def test_the_model_gives_its_stored_scores(released, stored, expression, unit, given):
    data, wanted = released.study_file.parent / "data", expected(released, stored)
    model = Model.load(f"{released.results}/model.pancancer")
    prediction = model.predict(data / expression, unit, **{key: data / name for key, name in given.items()})
    pd.testing.assert_frame_equal(prediction.scores[wanted.columns], wanted, atol=1e-5)
    assert set(prediction.validation.scheme) == {"unverified"}
    assert prediction.scores.mortality_note.str.contains("not shown to beat chance").all()


def test_even_read_only_status_names_the_upgrade_and_sql_and_predict_use_what_is_stored(released, tmp_path):
    data, out = released.study_file.parent / "data", tmp_path / "scores.csv"
    new = ["--expression", data / "atlas_expression.parquet", "--unit", "log2(normalized+1)"]
    new += ["--clinical", data / "atlas_clinical.tsv", "--out", out]
    with read_only(released.lake) as prefix:
        status = released.call("status", prefix=prefix).stdout
        assert released.call("sql", "FROM leaderboard", prefix=prefix).stderr == "Simulated data.\n"
        assert "earlier release" in released.call("predict", *new, prefix=prefix).stdout
    assert "dann_checkpoints" in status and "pancancer was upgraded" in status and "changed" not in status
    wanted = expected(released, "predict_atlas_risk")
    np.testing.assert_allclose(pd.read_csv(out).mortality_risk, wanted.mortality_risk, atol=1e-5)
    assert "seed changed" in released.call("predict", *new, "--set", "seed=1", status=2).stderr
    released.correct_clinical("response")
    assert "clinical.tsv changed" in released.call("predict", *new, status=2).stderr


def test_it_is_cleaned_and_run_again_by_its_own_study_and_by_no_other(released, tmp_path):
    other = write_simulated_study(tmp_path / "other", seed=1, patients=60, genes=300, response_patients=0)
    with pytest.raises(InputError, match="same name and other cohorts"):
        compute(other, "gene_index", lake=released.lake, overrides=["name=released"])
    before = published(released.results)
    released.correct_clinical("mortality")
    released.call("run", "--select", "mortality_patients")
    released.call("clean")
    assert published(released.results) == before


def test_neither_the_sensor_nor_the_schedule_retrains_after_the_upgrade(released):
    definitions = definitions_for([Target.of(released.study_file, released.lake, ["schedule=0 2 * * *"])])
    (sensor,), (schedule,) = definitions.sensors, definitions.schedules
    with dg.instance_for_test() as instance:
        ticks = [
            sensor.evaluate_tick(dg.build_sensor_context(instance)),
            schedule.evaluate_tick(dg.build_schedule_context(instance)),
        ]
    assert all("upgraded" in tick.skip_message and not tick.run_requests for tick in ticks)
