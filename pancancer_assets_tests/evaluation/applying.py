"""A saved model on a cohort that is already in memory."""

from dataclasses import replace

import pandas as pd

from pancancer_assets.cohorts.harmonize import Samples
from pancancer_assets.evaluation import external


def _samples(cohort, variants, scale):
    cohort = replace(cohort, patients=cohort.patients.assign(person=cohort.patients["patient_id"]))
    return Samples(cohort, variants, pd.DataFrame(), scale, False, scale, False)


def score(model, cohort, variants=None, scale="tpm"):
    table, _ = external.score_samples(model, _samples(cohort, variants, scale))
    return table.join(cohort.patients[["cohort", "patient_id"]].reset_index(drop=True))


def validate(model, cohort, variants=None, scale="tpm"):
    return external.validate(model, external.score_samples(model, _samples(cohort, variants, scale))[1], 0)
