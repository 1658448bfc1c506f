"""Survival genes: each one's own evidence, beyond age, sex and stage."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.mortality.clinical import fit_clinical
from pancancer_assets.mortality.genes.cox_scores import cox_scores
from pancancer_assets.mortality.genes.ranking import rank_genes
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets_tests.mortality.helpers import PLANTED, build, toy_cohort

NO_NETWORK = pd.DataFrame(columns=["method", "fold", "gene", "effect", "importance"]).astype(
    {"effect": float, "importance": float}
)


def ranked(cohort):
    return rank_genes(NO_NETWORK, cohort, "os")[0].set_index("gene")


def test_a_genes_z_is_the_score_test_of_statsmodels():
    cohort = toy_cohort(600)
    outcome = Outcome.of(cohort.patients, "os")
    clinical = fit_clinical(cohort.patients, outcome, np.arange(600)).design(cohort.patients)
    found = cox_scores(cohort, outcome)
    null = PHReg(outcome.time, clinical, outcome.event, strata=outcome.types, hasconst=False).fit().params
    for column in (0, 20):
        gene = pd.Series(cohort.expression[:, column]).groupby(outcome.types).transform(stats.zscore)
        design = np.column_stack([clinical, gene.clip(-3, 3)])
        model, at = PHReg(outcome.time, design, outcome.event, strata=outcome.types), np.append(null, 0)
        score, variance = model.score(at)[-1], np.linalg.inv(-model.hessian(at))[-1, -1]
        assert found.effect.iloc[column] == pytest.approx(score * variance, abs=0.001)
        assert 0.8 < found.z.iloc[column] / (score * variance**0.5) < 1.01


def test_a_gene_that_follows_only_age_or_stage_is_not_a_survival_gene():
    cohort, rng = toy_cohort(1500), np.random.default_rng(0)
    stage = rng.integers(4, size=1500)
    patients = cohort.patients.assign(
        stage=np.array(["I", "II", "III", "IV"])[stage], os_time=cohort.patients.os_time / np.exp(0.6 * stage)
    )
    expression = cohort.expression.copy()
    expression[:, 20] += patients.age / 5
    expression[:, 21] += 2 * stage
    expression[:, 22] = 20 - expression[:, 0]
    table = ranked(replace(cohort, patients=patients, expression=expression))
    planted = {f"G{number:03d}": "unfavourable" for number in range(PLANTED)} | {"G022": "favourable"}
    assert table.direction[: len(planted)].to_dict() == planted
    assert table.significant[list(planted)].all()
    assert not table.significant[["G020", "G021"]].any()
    blind = ranked(
        replace(cohort, patients=patients.assign(age=np.nan, stage="unknown"), expression=expression)
    )
    assert blind.significant[["G020", "G021"]].all()


@pytest.mark.parametrize("patients", [30, 300])
@pytest.mark.parametrize("expressing", [0.05, 1])
def test_skewed_and_rare_genes_that_have_no_effect_are_rarely_called(patients, expressing):
    called = []
    for seed, rng in enumerate(np.random.default_rng(0).spawn(20)):
        shape = (patients, 1000)
        noise = (rng.lognormal(0, 1, shape) * (rng.random(shape) < expressing)).astype(np.float32)
        called.append(ranked(replace(toy_cohort(*shape, 2, seed), expression=noise)).significant.any())
    assert sum(called) <= 3


def test_on_real_tumours_each_direction_is_that_of_the_plain_difference(shared_data, tmp_path):
    built = build(shared_data.parent / "studies/tcga18.yaml", tmp_path)
    cohort = Cohort.from_tables(
        *(built.read(f"mortality_{name}") for name in ("patients", "genes", "expression"))
    )
    table, patients = ranked(cohort), cohort.patients
    top = table.head(100)
    values = pd.DataFrame(cohort.expression, columns=cohort.genes.gene)[top.index]
    values = values - values.groupby(patients.cancer_type).transform("mean")
    early = (patients.os_event == 1) & (patients.os_time <= 1095)
    higher_in_early_deaths = values[early].mean() > values[patients.os_time > 1095].mean()
    assert (higher_in_early_deaths == (top.direction == "unfavourable")).all()
    assert table["rank"]["AURKA"] <= 20 < 500 < table["rank"]["AMH"]
