from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.predictor import predict_held_out
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.predictors import dann
from pancancer_assets.mortality.model.selection import Choice
from pancancer_assets.mortality.model.training import trained
from pancancer_assets.mortality.saved.model import SavedMortality
from pancancer_assets.mortality.scaling import fit_scaler
from pancancer_assets.study.mortality import Inputs
from pancancer_assets_tests.evaluation.applying import score, validate
from pancancer_assets_tests.mortality.helpers import PLANTED, RIGOROUS, toy_cohort, toy_split

NEW = toy_cohort(150, seed=1)


def typed(cohort, name):
    return replace(cohort, patients=cohort.patients.assign(cancer_type=name))


@pytest.fixture(scope="module")
def fitted():
    cohort, split, choice = toy_cohort(300), toy_split(300), Choice(10, 1.2)
    cohort.patients.loc[0, "cancer_type"] = "RARE"
    scaler = fit_scaler(cohort, split != "test", Inputs())
    fold = Fold.scaled(cohort, split, scaler, "os")
    network = trained(fold, RIGOROUS, 0, choice.epoch)
    model = SavedMortality.fitted(fold, scaler, network, choice, False).to_bytes()
    expected = predict_held_out([dann], fold, network=network, choice=choice, loss="cox")
    return SavedMortality.from_bytes(model), cohort.take(fold.held_out), expected


@pytest.fixture
def model(fitted):
    return fitted[0]


def test_the_saved_model_repeats_the_held_out_predictions(fitted):
    model, held_out, expected = fitted
    scores = score(model, held_out)
    np.testing.assert_allclose(
        scores[["mortality_risk", "survival_3y"]], expected[["risk", "survival_3y"]], atol=1e-5
    )


def test_one_patient_scores_as_in_a_cohort(model):
    alone, together = score(model, NEW.take(np.array([7]))).iloc[0], score(model, NEW).iloc[7]
    assert "stored reference" in alone.mortality_note
    assert alone.mortality_risk == pytest.approx(together.mortality_risk, abs=1e-5)
    assert 1 > alone.survival_1y > alone.survival_3y > alone.survival_5y > 0


def test_a_type_is_known_in_any_letter_case(model):
    swapped = typed(NEW, NEW.patients["cancer_type"].str.swapcase())
    pd.testing.assert_frame_equal(score(model, swapped), score(model, NEW))


def test_z_scores_score_as_the_values_that_they_came_from(model):
    cohort = typed(
        NEW.take((NEW.patients["cancer_type"] == NEW.patients["cancer_type"][0]).to_numpy()), "NEW"
    )
    z = (cohort.expression - cohort.expression.mean(axis=0)) / cohort.expression.std(axis=0)
    wide = replace(model, scaler=replace(model.scaler, spread=3 * model.scaler.spread))
    expected = score(wide, replace(cohort, expression=3 * cohort.expression)).mortality_risk
    found = score(wide, replace(cohort, expression=z), scale="zscore").mortality_risk
    assert (found - expected).std() < 0.3 * expected.std()


def test_leading_genes_are_the_planted_ones(model):
    first = score(model, NEW).mortality_genes.str[1:4].astype(int)
    assert (first < PLANTED).mean() > 0.7


def test_gene_and_sample_order_change_nothing(model):
    cohort = typed(NEW.take(np.arange(0, 150, 3)), "NEW")
    flipped = Cohort(cohort.patients[::-1], cohort.genes[::-1], cohort.expression[::-1, ::-1])
    np.testing.assert_allclose(
        score(model, flipped).mortality_risk[::-1], score(model, cohort).mortality_risk, atol=1e-5
    )


def test_a_new_type_is_centred_on_itself_and_says_so(model):
    known = NEW.take(np.arange(0, 150, 3))
    scores = score(model, typed(known, "NEW"))
    assert scores.mortality_note.str.contains("depends on the others").all()
    assert scores.survival_1y.isna().all()
    assert scores.mortality_risk.corr(score(model, known).mortality_risk) > 0.98


def test_another_scale_is_recentred_in_a_cohort_and_refused_alone(model):
    shifted = replace(NEW, expression=NEW.expression - 4)
    scores = score(model, shifted)
    assert scores.mortality_note.str.contains("depends on the others").all()
    assert scores.mortality_risk.corr(score(model, NEW).mortality_risk) > 0.95
    with pytest.raises(InputError, match="not on the training data's scale"):
        score(model, shifted.take(np.array([0])))


def test_one_patient_of_an_unknown_type_is_refused_with_the_known_ones(model):
    with pytest.raises(InputError, match="T0, T1, T2"):
        score(model, typed(NEW.take(np.array([0])), "NEW"))


def test_too_few_genes_are_refused_for_a_file_and_left_unscored_for_a_sample(model):
    with pytest.raises(InputError, match="has 50%"):
        score(model, Cohort(NEW.patients, NEW.genes[:20], NEW.expression[:, :20]))
    expression = NEW.expression.copy()
    expression[0, 20:], expression[1, 36:] = np.nan, np.nan
    scores = score(model, replace(NEW, expression=expression))
    assert scores.mortality_coverage[:3].tolist() == [0.5, 0.9, 1]
    assert scores.mortality_risk.isna().tolist() == [True] + [False] * 149


def test_a_type_of_one_patient_leaves_nothing_in_the_file(model):
    assert b"T0" in model.to_bytes()
    assert b"RARE" not in model.to_bytes()


def test_validation_sets_the_model_beside_its_baselines(model):
    cohort = replace(
        NEW, patients=NEW.patients.assign(os_event=NEW.patients.os_event.mask(np.arange(150) < 10))
    )
    table = validate(model, cohort).query("subset == 'all' and metric == 'within_type_c'").set_index("model")
    assert table.n.to_dict() == dict.fromkeys(["dann", "cancer_type", "clinical", "residualized"], 140)
    assert table.ci_low["dann"] > 0.6
    assert table.difference_high["cancer_type"] < 0


def test_there_is_no_validation_without_outcomes(model):
    assert validate(model, replace(NEW, patients=NEW.patients.assign(os_time=np.nan))) is None
