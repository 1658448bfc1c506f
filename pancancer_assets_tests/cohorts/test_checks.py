"""Each check passes on a clean cohort, and fails on its own fault alone."""

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.cohorts.checks import check_coverage
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.cohorts.duplicates import find_twins
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.cohorts.mutations.joining import VARIANT_COLUMNS
from pancancer_assets.cohorts.pooling import load_mortality, load_response, pool
from pancancer_assets.cohorts.tables import CHECKS
from pancancer_assets_tests.cohorts.builders import cohort, index, left_out, sheet, tpm
from pancancer_assets_tests.cohorts.test_mutations import maf


class Trial:
    """Eighty patients, of whom responders live longer."""

    def __init__(self):
        random = np.random.default_rng(0)
        self.clinical = sheet(80, sex=["F", "F", "F", "M", "M"] * 16)
        death = random.exponential(np.where(self.clinical["response"].isin(["CR", "PR"]), 3000, 300))
        self.clinical["os_days"], self.clinical["os_event"] = np.minimum(death, 900), (death < 900) * 1
        self.matrix = tpm(self.clinical["sample"])
        male = (self.clinical["sex"] == "M").to_numpy()
        self.matrix.loc["XIST"] = 900 * ~male
        self.matrix.loc["RPS4Y1"] = self.matrix.loc["DDX3Y"] = 900 * male
        self.set_genes = ["GENE1", "GENE2", "ABSENT"]

    def verdicts(self, folder):
        line = load_response([cohort(folder, self.clinical, self.matrix)], GeneIndex())
        sets = pd.DataFrame({"collection": "c", "source": "s", "gene_set": "set", "gene": self.set_genes})
        return check_coverage(line.cohort, sets, line.checks)[1].set_index("check_name")


def unjoined(trial):
    trial.clinical = trial.clinical[12:]
    return "ids_join", "68 of the matrix's 80"


def resequenced(trial):
    trial.matrix["S2"] = trial.matrix["S1"] * np.random.default_rng(0).lognormal(0, 0.1, len(trial.matrix))
    return "distinct_tumours", "trial/S2 looks like trial/S1"


def near_empty(trial):
    trial.matrix.iloc[:45, 6] = 0
    return "samples_have_signal", "'S7'"


def swapped_sex(trial):
    trial.clinical.loc[[0, 3], "sex"] = ["M", "F"]
    return "sex_matches_expression", "'S1', 'S4'"


def few_responders(trial):
    trial.clinical.loc[8:, "response"] = "PD"
    return "enough_events", "4 responders"


def poor_coverage(trial):
    trial.set_genes = ["GENE1", "ABSENT", "GONE"]
    return "gene_set_coverage", "1 of 1"


def reversed_events(trial):
    trial.clinical["os_event"] = 1 - trial.clinical["os_event"]
    return "events_not_reversed", "OS events come later than censoring does. Responders have more"


def test_a_clean_cohort_passes_every_declared_check(tmp_path):
    assert Trial().verdicts(tmp_path)["passed"].to_dict() == dict.fromkeys(CHECKS, True)


@pytest.mark.parametrize(
    "fault", [unjoined, resequenced, near_empty, swapped_sex, few_responders, poor_coverage, reversed_events]
)
def test_a_fault_fails_its_check(tmp_path, fault):
    trial = Trial()
    name, detail = fault(trial)
    failed = trial.verdicts(tmp_path).query("not passed")
    assert failed.index.tolist() == [name]
    assert detail in failed["detail"][name]


def test_cohorts_on_different_scales_are_flagged(tmp_path):
    cohorts = [
        cohort(tmp_path / unit, sheet(), tpm(sheet()["sample"], seed), name=unit, unit=unit)
        for seed, unit in enumerate(["tpm", "normalized"])
    ]
    assert load_mortality(cohorts, index()).checks.query("check_name == 'one_scale'")["passed"].tolist() == [
        True,
        False,
    ]


def test_a_cohort_whose_genes_have_other_levels_is_flagged(tmp_path):
    matrices = [tpm(sheet()["sample"], seed) for seed in range(3)]
    matrices[2][:] = np.random.default_rng(0).permutation(matrices[2])
    cohorts = [cohort(tmp_path / n, sheet(), each, name=n) for n, each in zip("abc", matrices, strict=True)]
    verdicts = load_mortality(cohorts, index()).checks.query("check_name == 'profile_is_typical'")
    assert verdicts["passed"].tolist() == [True, True, False]


def test_of_one_person_in_two_cohorts_the_first_is_kept(tmp_path):
    table = sheet(10)
    first, second = tpm(table["sample"], 1), tpm(table["sample"], 2)
    second["S9"] = first["S3"]
    hotspot = maf(table["sample"].tolist(), Start_Position=999)
    cohorts = [
        cohort(tmp_path / "a", table, first, name="a", mutations=pd.concat([maf(["S1"] * 30), hotspot])),
        cohort(tmp_path / "b", table, second, name="b", mutations=pd.concat([maf(["S5"] * 20), hotspot])),
    ]
    line = load_response(cohorts, index())
    assert left_out(line) == {
        "S5": "the same person as a/S1: 20 of 21 mutations shared",
        "S9": "the same person as a/S3: expression correlates 1.000",
    }
    assert set(line.exclusions["cohort"]) == {"b"}
    assert len(line.cohort.patients) == len(line.cohort.expression) == 18
    assert len(line.variants) == 30 + 18


def test_twins_are_found_among_thousands_without_comparing_all_pairs():
    random = np.random.default_rng(0)
    expression = random.standard_normal((4000, 200), np.float32)
    expression[3950:] = expression[:50] + 0.15 * random.standard_normal((50, 200))
    patients = pd.DataFrame({"cohort": "a", "patient_id": [f"P{n}" for n in range(4000)], "cancer_type": "x"})
    twins = find_twins(Cohort(patients, pd.DataFrame(), expression), pd.DataFrame(columns=VARIANT_COLUMNS))
    assert [(twin.first, twin.second) for twin in twins] == [(row, row + 3950) for row in range(50)]


def test_cohorts_share_one_spelling_of_a_type(tmp_path):
    cohorts = [
        cohort(tmp_path / name, sheet(cancer_type=[spelling] * 6), name=name)
        for name, spelling in (("a", "BRCA"), ("b", "brca"))
    ]
    pooled = pool([read_samples(files, index()).cohort for files in cohorts])
    assert pooled.patients["cancer_type"].tolist() == ["BRCA"] * 12
