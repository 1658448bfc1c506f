"""Intervals and tests hold their level, and judge nothing on too few events."""

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

from pancancer_assets.evaluation.cluster_survival import cluster_hazards, curves, trend
from pancancer_assets.evaluation.predictor import Predictor
from pancancer_assets.evaluation.uncertainty import Uncertainty
from pancancer_assets.methods.kernels.concordance import harrell_c
from pancancer_assets.methods.resampling import bootstrap_weights
from pancancer_assets.response.scores.metrics import score_models


@pytest.mark.parametrize(("patients", "genes"), [(30, 200), (200, 200), (200, 3)])
def test_a_cross_validated_c_of_noise_excludes_one_half_about_once_in_twenty(patients, genes):
    """The learner is a ridge Cox model's first step. Its folds' outcomes shape each other's risks."""
    fold, weights, excluded = np.arange(patients) % 5, bootstrap_weights(patients, 100, 0), []
    for rng in np.random.default_rng(0).spawn(400):
        x, time = rng.normal(size=(patients, genes)), rng.exponential(size=patients)
        event = rng.random(patients) < 0.6
        excess = event - 0.6 * time
        risk = ((x @ x.T) * (fold[:, None] != fold)) @ excess
        value, drawn = (harrell_c(time, event, risk, weights=each) for each in (None, weights))
        low, high = Uncertainty(event.sum(), True).around_share(value, drawn)
        excluded.append(low > 0.5 or high < 0.5)
    assert 0.005 < np.mean(excluded) < 0.07


def scored(labels, probability, folds):
    patients = pd.DataFrame({"cohort": "a", "patient_id": range(len(labels)), "responder": labels})
    rows = patients[["cohort", "patient_id"]].assign(
        model="m", role="main", scheme="cv", fold=folds, probability=probability
    )
    patients = patients.assign(cancer_type="x", drug_class="y")
    return score_models(rows, patients, [Predictor("m", "main", "m", None)], 200, 0).set_index("metric")


def test_four_patients_get_no_interval_and_a_perfect_score_gets_a_wide_one():
    few = scored([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9], "0").loc["auc"]
    assert few.value == 1 and np.isnan(few.ci_low) and "too few" in few.reason
    perfect = scored([0] * 10 + [1] * 10, np.linspace(0.1, 0.9, 20), "0").loc["auc"]
    assert perfect.value == 1 and 0.5 < perfect.ci_low < 0.85


def test_each_folds_own_training_rate_scores_at_chance():
    labels, folds = pd.Series(np.arange(33) < 12).astype(int), np.arange(33) % 5
    rate = (labels.sum() - labels.groupby(folds).transform("sum")) / (33 - np.bincount(folds)[folds])
    value = scored(labels, rate, folds.astype(str)).value
    assert value[["auc", "pooled_auc", "auprc"]].tolist() == pytest.approx([0.5, 0.5, labels.mean()])
    assert np.isnan(value["calibration_slope"])


def confounded(count=2000):
    """The better group in each stratum is mostly in the worse stratum."""
    rng = np.random.default_rng(0)
    grim = np.arange(count) % 2 == 0
    better = rng.random(count) < np.where(grim, 0.85, 0.15)
    time = rng.exponential(np.where(grim, 100, 800) * np.where(better, 1.5, 1))
    rows = {"time": time, "event": rng.random(count) < 0.98, "stratum": grim, "order": 1 - better}
    return pd.DataFrame(rows).assign(group=np.where(better, "better", "worse"), fold="0", in_sample=False)


def test_cluster_curves_follow_the_stratified_test_and_not_the_mix_of_strata():
    rows = confounded()
    assert rows.groupby("group").time.median().idxmax() == "worse"
    assert trend(rows)["statistic"] > 3
    drawn = curves(rows)
    for group, scale in (("better", 1.5), ("worse", 1)):
        at = drawn[(drawn.group == group) & (drawn.time <= 200)].iloc[-1]
        assert at.survival == pytest.approx(np.exp(-200 / scale / np.array([100, 800])).mean(), abs=0.03)
        assert at.ci_low < at.survival < at.ci_high


def test_where_strata_do_not_differ_the_curves_are_kaplan_meiers():
    rows = confounded(200)
    own = rows[rows.group == "better"]
    expected = KaplanMeierFitter().fit(own.time, own.event).survival_function_.iloc[:, 0]
    drawn = curves(pd.concat([rows.assign(stratum=0), rows.assign(stratum=1)]))
    np.testing.assert_allclose(drawn.survival[drawn.group == "better"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("rows", "words"), [(confounded(200).assign(in_sample=True), "circular"), (confounded(9), "too few")]
)
def test_clusters_are_not_tested_in_sample_or_on_few_events(rows, words):
    rows = rows.assign(stratum=0)
    assert np.isnan(trend(rows)["p_value"]) and words in trend(rows)["reason"]
    assert cluster_hazards(rows)[["p_value", "ci_low"]].isna().all(axis=None)
