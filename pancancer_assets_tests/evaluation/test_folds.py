import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.folds import RESPONSE_STRATA, fold_table


def people(groups):
    patients = pd.DataFrame(groups, columns=["cohort", "responder"])
    return patients.assign(patient_id=[f"P{number}" for number in patients.index])


def split(patients, fold, **changes):
    options = {"folds": 5, "validation_share": 0.2, "final_test_share": 0.2, "seed": 0} | changes
    return fold_table(patients, fold, RESPONSE_STRATA, **options)["split"]


HUNDRED = people([(name, int(number < 15)) for name in "ab" for number in range(50)])


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(st.sampled_from("abcdef"), st.integers(0, 1)), min_size=5, max_size=60))
def test_folds_partition_the_patients_and_balance_every_stratum(groups):
    patients = people(groups)
    splits = pd.DataFrame({fold: split(patients, fold) for fold in "01234"})
    assert all(set(column) == {"train", "validation", "test"} for _, column in splits.items())
    held_out = splits == "test"
    assert (held_out.sum(axis=1) == 1).all()
    for keys in (["responder"], ["cohort", "responder"]):
        counts = held_out.groupby([patients[key] for key in keys]).sum()
        assert (np.ptp(counts.to_numpy(), axis=1) <= 1).all()


def test_the_final_fold_is_64_16_20_or_holds_no_one_out():
    final = split(HUNDRED, "final")
    assert final.value_counts().to_dict() == {"train": 64, "validation": 16, "test": 20}
    assert HUNDRED["responder"][final == "test"].sum() == 6
    assert "test" not in set(split(HUNDRED, "final", final_test_share=0))


def test_a_split_depends_on_the_seed_but_not_on_row_order():
    shuffled = HUNDRED.sample(frac=1, random_state=0)
    assert split(shuffled, "2").sort_index().equals(split(HUNDRED, "2"))
    assert not split(HUNDRED, "2", seed=1).equals(split(HUNDRED, "2"))


def test_the_inner_split_knows_nothing_of_held_out_patients_or_the_folds_name():
    held_out = HUNDRED["cohort"] == "b"
    assert (split(HUNDRED, "b") == "test").equals(held_out)
    alone = split(HUNDRED[~held_out], "final", final_test_share=0)
    assert split(HUNDRED, "b")[~held_out].equals(alone)


def test_too_few_patients_are_refused():
    with pytest.raises(InputError, match="4 patients are too few for 5 folds"):
        split(HUNDRED[:4], "0")
