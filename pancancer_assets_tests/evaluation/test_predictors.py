"""What every model of both lines goes through."""

import importlib

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.predictor import Predictor, chosen, predict_held_out, registered_in
from pancancer_assets.evaluation.scores import Metric, score_subsets, subsets
from pancancer_assets.methods.statistics import auc
from pancancer_assets.mortality import baselines
from pancancer_assets.mortality.predictors import BASELINES
from pancancer_assets_tests.mortality.helpers import RIGOROUS, toy_fold

NEW_BASELINE = """
from pancancer_assets.evaluation.predictor import predictor

@predictor("baseline", "the first gene")
def first_gene(training):
    from pancancer_assets.mortality.hazards import RiskModel

    return RiskModel.of(training, lambda data: data.x[:, 0])
"""


def test_a_new_baseline_is_one_file(tmp_path, monkeypatch):
    (tmp_path / "first_gene.py").write_text(NEW_BASELINE)
    monkeypatch.setattr(baselines, "__path__", [*baselines.__path__, str(tmp_path)])
    importlib.invalidate_caches()
    fold = toy_fold()
    rows = predict_held_out(chosen(registered_in(baselines), None, ""), fold, lessons=RIGOROUS.lessons)
    assert set(rows.model) == {"first_gene", *(each.name for each in BASELINES)}
    assert np.corrcoef(rows.risk[rows.model == "first_gene"], fold.x[fold.held_out, 0])[0, 1] > 0.99


def test_an_unknown_baseline_is_refused_with_the_known_ones():
    with pytest.raises(InputError, match=r"no 'ridge'.*ridge_cox"):
        chosen(BASELINES, ["ridge"], "mortality.baselines")


def test_a_predictor_sees_neither_held_out_patients_nor_their_outcomes():
    fold, seen = toy_fold(), {}

    class Spy:
        def __init__(self, training, seed):
            seen.update(training=set(training.patients.patient_id), rows=len(training.x), seed=seed)

        def predict(self, data):
            seen.update(columns=set(data.patients))
            return pd.DataFrame({"risk": data.x[:, 0]})

    rows = predict_held_out([Predictor("spy", "baseline", "spy", Spy)], fold, seed=3, unwanted=None)
    assert len(rows) == len(fold.held_out) and seen["training"].isdisjoint(rows.patient_id)
    assert (seen["rows"], seen["seed"]) == (len(fold.training), 3)
    assert "age" in seen["columns"] and not {"os_time", "os_event", "pfi_event"} & seen["columns"]


def test_models_are_compared_on_the_same_resamples():
    rng = np.random.default_rng(0)
    y = rng.random(150) < 0.4
    p, patients = y + rng.normal(size=150), pd.DataFrame({"cohort": "a", "patient_id": range(150)})
    roles = {
        "main": "main",
        "twin": "variant",
        "reversed": "variant",
        "partial": "baseline",
        "absent": "baseline",
    }
    given = {"main": p, "twin": 2 * p, "reversed": -p, "partial": p[:99]}
    predictions = pd.concat(
        patients[: len(score)].assign(model=name, role=roles[name], scheme="cv", fold="0", score=score)[::-1]
        for name, score in given.items()
    )
    metric = Metric("auc", lambda frame, weights: auc(y, frame.score, weights), 100, "one class")
    predictors = [Predictor(name, role, name, None) for name, role in roles.items()]
    table = score_subsets(
        subsets(predictions, patients, []), lambda _: [metric], predictors, "cohort", 1000, 0
    )
    table = table.set_index("model")
    expected = stats.bootstrap((y, p), auc, paired=True, n_resamples=1000, method="percentile", rng=0)
    assert [table.ci_low.main, table.ci_high.main] == pytest.approx(expected.confidence_interval, abs=0.015)
    assert table.difference_low.twin == table.difference_high.twin == 0
    assert table.difference_high["reversed"] < 0
    assert set(table.reason.dropna().index) == set(table.index[table.value.isna()]) == {"partial", "absent"}
