import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from pancancer_assets.evaluation.predictor import Predictor
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.genes.ranking import cox_scores
from pancancer_assets.mortality.hazards import fit_hazards
from pancancer_assets.mortality.outcomes import HORIZONS, Outcome
from pancancer_assets.mortality.scores.metrics import (
    calibrate_predictions,
    censoring_weights,
    score_predictions,
)
from pancancer_assets.mortality.tissue.probes import effective_rank, probe_layers
from pancancer_assets_tests.mortality.helpers import toy_cohort, toy_fold

COHORT = toy_cohort(600)
FOLD = toy_fold(COHORT)
PATIENTS, OUTCOME = COHORT.patients, FOLD.outcome
RISK = 1.2 * FOLD.x[:, :8].mean(axis=1).astype(float)


def predictions(patients=PATIENTS, **outputs):
    outcome = Outcome.of(patients, "os")
    return pd.concat(
        fit_hazards(output, outcome)
        .predict(output, outcome.types)
        .join(patients[["cohort", "patient_id"]])
        .assign(death_probability=np.nan)
        .assign(model=name, role="main" if name == "dann" else "baseline", scheme="cv", fold="0")
        .sample(frac=1, random_state=len(name))
        for name, output in outputs.items()
    )


def scores(patients=PATIENTS, **outputs):
    table = score_predictions(
        predictions(patients, **outputs),
        patients,
        "os",
        [Predictor(name, "baseline", name, None) for name in outputs],
        40,
        0,
    )
    return table.set_index(["model", "subset", "metric"])


def test_within_type_c_is_lifelines_c_averaged_over_types():
    table = scores(dann=RISK, flat=np.zeros(600))
    each = {
        name: concordance_index(OUTCOME.time[r], -RISK[r], OUTCOME.event[r])
        for name, r in OUTCOME.by_type().items()
    }
    main, flat = (table.loc[model, "all", "within_type_c"] for model in ("dann", "flat"))
    assert main.value == pytest.approx(np.mean([*each.values()]))
    assert table.value["dann", "T1", "within_type_c"] == pytest.approx(each["T1"])
    assert main.ci_low < main.value < main.ci_high
    assert (flat.value, flat.difference) == pytest.approx((0.5, 0.5 - main.value))
    assert table.value["flat", "all", "pooled_c"] > 0.53


def test_a_perfect_risk_scores_one():
    patients = PATIENTS.assign(os_time=np.arange(1.0, 601))
    assert (
        scores(patients, dann=-patients.os_time.to_numpy() / 100).value["dann", "all", "within_type_c"] == 1
    )


def test_without_events_every_missing_score_has_a_reason():
    table = scores(PATIENTS.assign(os_event=0), dann=RISK)
    assert np.isnan(table.value["dann", "all", "within_type_c"])
    assert table.reason[table.value.isna()].notna().all()


def test_without_censoring_the_auc_at_a_horizon_is_the_plain_auc():
    patients = PATIENTS.assign(os_event=1, cancer_type="T")
    expected = roc_auc_score(patients.os_time <= HORIZONS[0], RISK)
    assert scores(patients, dann=RISK).value["dann", "all", "auc_1y"] == pytest.approx(expected)


def test_censoring_weights_give_back_kaplan_meier():
    outcome = OUTCOME[OUTCOME.by_type()["T0"]]
    died, weight = censoring_weights(outcome, HORIZONS[1])
    survival = KaplanMeierFitter().fit(outcome.time, outcome.event).predict(HORIZONS[1])
    assert weight.sum() == pytest.approx(len(died))
    assert weight[died].sum() / len(died) == pytest.approx(1 - survival)


def test_predicted_survival_averages_to_kaplan_meier_and_is_null_past_follow_up():
    short = Outcome(np.minimum(OUTCOME.time, 1200), OUTCOME.event & (OUTCOME.time < 1200), OUTCOME.types)
    frame = fit_hazards(RISK, short).predict(RISK, short.types)
    for rows in short.by_type().values():
        expected = KaplanMeierFitter().fit(short.time[rows], short.event[rows]).predict(HORIZONS[1])
        assert frame.survival_3y[rows].mean() == pytest.approx(expected)
    assert frame.survival_5y.isna().all()


def test_a_good_model_is_calibrated_and_an_overconfident_one_is_not():
    table = calibrate_predictions(predictions(dann=RISK, bold=5 * RISK), PATIENTS, "os").query(
        "subset == 'all'"
    )
    error = (table.predicted - table.observed).abs().groupby(table.model).mean()
    assert error["dann"] < 0.06 < 0.1 < error["bold"]


def test_the_clinical_model_is_a_stratified_cox_model():
    patients = PATIENTS.assign(stage="unknown", sex=None)
    frame = patients[["age", "os_time", "os_event", "cancer_type"]]
    expected = CoxPHFitter().fit(frame, "os_time", "os_event", strata="cancer_type").params_["age"] * 10
    assert fit_clinical(patients, OUTCOME, np.arange(600)).coefficients == pytest.approx(
        [expected, 0, 0, 0, 0], abs=0.01
    )


def test_a_genes_cox_z_is_close_to_lifelines():
    score, variance = cox_scores(COHORT, np.array([0, 20]), "os")
    rows = OUTCOME.by_type()["T0"]
    for place, column in enumerate([0, 20]):
        frame = PATIENTS[["os_time", "os_event"]].assign(gene=COHORT.expression[:, column]).iloc[rows]
        expected = CoxPHFitter().fit(frame, "os_time", "os_event").summary.z["gene"]
        assert score["T0"][place] / variance["T0"][place] ** 0.5 == pytest.approx(
            expected, rel=0.15, abs=0.15
        )


def test_probes_find_type_in_a_faint_direction_and_in_the_spread_alone():
    rng = np.random.default_rng(0)
    noise, kind = rng.normal(size=(600, 4)), np.arange(600) % 3
    faint = np.column_stack([noise, noise.sum(axis=1) + 1e-3 * kind])
    layers = {"noise": noise, "faint": faint, "spread": noise * 3.0 ** kind[:, None]}
    table = probe_layers(FOLD, {k: v.astype(np.float32) for k, v in layers.items()}, 0)
    accuracy = table.pivot(index="layer", columns="probe", values="accuracy")
    assert accuracy.loc["noise"].max() < 0.45
    assert accuracy.linear["faint"] > 0.95
    assert accuracy.linear["spread"] < 0.6 < 0.75 < accuracy.loc["spread", ["mlp", "boosted_trees"]].min()


def test_effective_rank_counts_directions_not_units():
    rng = np.random.default_rng(0)
    assert effective_rank(np.tile(rng.normal(size=(2000, 3)), 5)) == pytest.approx(3, abs=0.01)
