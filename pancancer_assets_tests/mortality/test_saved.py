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
from pancancer_assets.mortality.saved.coexpression import Coexpression
from pancancer_assets.mortality.saved.model import SavedMortality
from pancancer_assets.mortality.scaling import fit_scaler
from pancancer_assets.study.mortality import Inputs
from pancancer_assets_tests.evaluation.applying import score, validate
from pancancer_assets_tests.mortality.helpers import PLANTED, RIGOROUS, toy_cohort, toy_split

NEW, TRAINING = toy_cohort(150, seed=1), toy_cohort(300)
TRAINING.patients.loc[0, "cancer_type"] = "RARE"


def typed(cohort, name):
    return replace(cohort, patients=cohort.patients.assign(cancer_type=name))


def saved(cohort, inputs, epoch):
    split, choice = toy_split(len(cohort.patients)), Choice(epoch, 1.2)
    scaler = fit_scaler(cohort, split != "test", inputs)
    fold = Fold.scaled(cohort, split, scaler, "os")
    network = trained(fold, RIGOROUS, 0, choice.epoch)
    model = SavedMortality.fitted(cohort, fold, scaler, network, choice, False).to_bytes()
    expected = predict_held_out([dann], fold, network=network, choice=choice, loss="cox")
    return SavedMortality.from_bytes(model), cohort.take(fold.held_out), expected


@pytest.fixture(scope="module")
def fitted():
    return saved(TRAINING, Inputs(), 10)


@pytest.fixture(scope="module", params=[True, False], ids=["within_type", "pooled"])
def either(request, fitted):
    return fitted[0] if request.param else saved(TRAINING, Inputs(within_type=False, clip=None), 1)[0]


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


def without(cohort, genes):
    expression = cohort.expression.copy()
    expression[:, genes] = np.nan
    return replace(cohort, expression=expression)


def test_missing_genes_are_judged_by_what_the_score_loses_and_not_by_their_count(model):
    with pytest.raises(InputError, match=r"too few of the model's genes.*has 80%"):
        score(model, without(NEW, np.arange(PLANTED)))
    with pytest.raises(InputError, match="too few of the model's genes"):
        score(model, without(NEW, np.arange(PLANTED, 40)))
    scores = score(model, without(NEW, np.arange(16, 40)))
    assert set(scores.mortality_coverage) == {0.4}
    found = scores.mortality_risk.corr(score(model, NEW).mortality_risk)
    assert found > 0.9
    assert scores.mortality_fidelity[0] == pytest.approx(found, abs=0.03)


def test_a_missing_gene_is_filled_from_its_program_and_is_never_named(model):
    cohort, whole = without(NEW, np.arange(3)), score(model, NEW).mortality_risk
    filled, plain = score(model, cohort), score(replace(model, coexpression=None), cohort)
    assert (filled.mortality_risk - whole).std() < 0.8 * (plain.mortality_risk - whole).std()
    assert not filled.mortality_genes.str.contains("G00[012]").any()


def test_a_model_of_format_1_counts_genes(model):
    with pytest.raises(InputError, match="70% of the model's genes are needed, and the best sample has 50%"):
        score(replace(model, coexpression=None), without(NEW, np.arange(20, 40)))


def test_a_platform_that_flattens_some_genes_gives_the_same_risks(model):
    flattening = np.random.default_rng(0).uniform(0.15, 1, 40).astype(np.float32)
    array, whole = replace(NEW, expression=NEW.expression * flattening + 9), score(model, NEW).mortality_risk
    risks, plain = (score(each, array).mortality_risk for each in (model, replace(model, spreads={})))
    assert risks.corr(whole) > max(0.97, plain.corr(whole))
    assert risks.std() == pytest.approx(whole.std(), rel=0.15)


def test_an_outlying_patient_cannot_be_read_from_the_factors():
    x = np.random.default_rng(0).normal(size=(200, 400)).astype(np.float32)
    x[:, :50] += x[:, -1:]
    x[0] *= 4
    loadings = Coexpression.fit(x, np.ones(400, np.float32)).loadings
    assert loadings[:50, 0].mean() ** 2 > 0.5
    assert (x[0] - loadings @ np.linalg.lstsq(loadings, x[0])[0]).std() > 0.9 * x[0, 50:].std()


def test_leading_genes_show_their_level_and_their_effect(model):
    scores, centre = score(model, NEW), model.scaler.centres["toy", "T0"]
    parts = scores.mortality_genes[::3].str.extractall(r"G(\d+) (\w+) \((\S+) SD, effect (\S+)\)")
    rows, genes = parts.index.get_level_values(0), parts[0].astype(int)
    level, effect = parts[2].astype(float), parts[3].astype(float)
    expected = (NEW.expression[rows, genes] - centre[genes]) / model.scaler.spread[genes]
    np.testing.assert_allclose(level, expected, atol=0.051)
    assert ((parts[1] == "high") == (level > 0)).all()
    assert (level * effect > 0)[genes < PLANTED].all()


def test_a_tumour_of_another_known_type_is_refused_alone_and_in_any_number(either):
    for rows in (np.array([0]), np.arange(0, 150, 3)):
        with pytest.raises(InputError, match="is that of T0, not T1"):
            score(either, typed(NEW.take(rows), "T1"))
    swapped = NEW.patients["cancer_type"].mask(np.arange(150) == 0, "T2")
    assert score(either, typed(NEW, swapped)).mortality_risk.isna().tolist() == [True] + [False] * 149


def test_on_another_platform_a_cohort_is_refused_only_under_the_wrong_type(model):
    batch = np.random.default_rng(0).normal(0, 2, 40).astype(np.float32)
    cohort = replace(NEW, expression=NEW.expression + batch + 3)
    assert score(model, cohort).mortality_risk.notna().all()
    with pytest.raises(InputError, match="not T1"):
        score(model, typed(cohort.take(np.arange(0, 150, 3)), "T1"))


@pytest.mark.parametrize("laboratory", [0, 4], ids=["stored", "self_centred"])
@pytest.mark.parametrize("fault", ["zeros", "constant", "missing", "unit"])
def test_a_failed_sample_is_refused_and_shifts_no_other(model, fault, laboratory):
    cohort = NEW.take(np.arange(0, 45, 3))
    values = cohort.expression + laboratory
    values[0] = {
        "zeros": values[0] * (np.arange(40) % 2),
        "constant": 8,
        "missing": np.where(np.arange(40) < 20, np.nan, values[0]),
        "unit": values[0] + 10,
    }[fault]
    cohort = replace(cohort, expression=values)
    risks = score(model, cohort).mortality_risk
    assert np.isnan(risks[0])
    np.testing.assert_array_equal(risks[1:], score(model, cohort.take(np.arange(1, 15))).mortality_risk)


def test_a_sample_that_is_refused_alone_is_refused_among_samples_that_fit(model):
    cohort = NEW.take(np.arange(0, 45, 3))
    cohort.expression[0] += 2
    with pytest.raises(InputError, match="not on the training data's scale"):
        score(model, cohort.take(np.array([0])))
    scores = score(model, cohort)
    assert scores.mortality_risk.isna().tolist() == [True] + [False] * 14
    assert scores.mortality_note[1:].str.contains("does not depend").all()


def test_the_highest_risks_stay_high_however_many_are_scored_together(model):
    risks = score(model, NEW).mortality_risk[::3].nlargest(15)
    for count in (9, 10, 15):
        together = score(model, NEW.take(risks.index[:count].to_numpy())).mortality_risk
        np.testing.assert_allclose(together, risks[:count], atol=1e-5)


def test_no_one_sample_tips_a_laboratory_into_its_own_centre(model):
    cohort = NEW.take(np.arange(0, 150, 3))
    offset = np.where(np.arange(40) < PLANTED, 2, np.resize([1.2, -1.2], 40)).astype(np.float32)
    cohort = replace(cohort, expression=cohort.expression + offset)
    first = [score(model, cohort.take(np.arange(count))).mortality_risk[0] for count in range(1, 14)]
    assert np.abs(np.diff(first)).max() < 0.3 * np.ptp(first)


def test_no_sum_of_the_stored_means_gives_a_lone_patient(either):
    assert b"T0" in either.to_bytes()
    assert b"RARE" not in either.to_bytes()
    means = np.nan_to_num([*either.scaler.centres.values()]).T
    alone = TRAINING.expression[0]
    assert (alone - means @ np.linalg.lstsq(means, alone)[0]).std() > 0.8
    # An overall mean that the types' means give exactly cannot hold anyone else's share.
    clinical, hazards = either.clinical, either.hazards["dann"]
    np.testing.assert_allclose(clinical.overall, np.mean([*clinical.centres.values()], axis=0))
    assert hazards.overall == pytest.approx(np.mean([*hazards.centres.values()]))


@pytest.mark.parametrize("within_type", [True, False])
def test_a_value_that_few_patients_have_is_not_stored(within_type):
    cohort = toy_cohort(120)
    cohort.expression[3::3, 0] = cohort.expression[4:, 1] = np.nan
    cohort.patients.loc[3::3, "age"] = np.nan
    model = saved(cohort, Inputs(within_type=within_type), 1)[0]
    centres = np.array([*model.scaler.centres.values()])
    assert np.isnan(centres[:, 1]).all() and np.isnan(model.scaler.spread[1])
    assert np.isnan(model.scaler.centres["toy", "T0"][0])
    assert np.isfinite(centres[:, 0]).sum() == 2
    assert np.isnan(model.clinical.centres["T0"][0])
    assert score(model, NEW).mortality_risk.notna().all()


def test_training_patients_are_recognised_by_their_values_alone(fitted):
    model, held_out, _ = fitted
    seen = TRAINING.take(np.flatnonzero(toy_split(300) != "test")[1:])
    renamed = seen.patients.assign(patient_id="x" + seen.patients["patient_id"])
    disguised = Cohort(renamed, seen.genes[::-1], (seen.expression[:, ::-1] + 0.1).round(4))
    assert score(model, disguised).mortality_note.str.contains("trained the model").mean() > 0.95
    assert set(validate(model, disguised).scheme) == {"in_sample"}
    assert set(validate(model, held_out).scheme) == set(validate(model, NEW).scheme) == {"external"}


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
