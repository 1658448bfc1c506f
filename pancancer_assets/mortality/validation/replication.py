"""Whether the study's programs and subgroups go with survival in the validation cohorts too."""

import numpy as np
import pandas as pd

from pancancer_assets.evaluation.uncertainty import LEAST_EVENTS, TOO_FEW
from pancancer_assets.lake.vectors import to_matrix
from pancancer_assets.methods.cox import hazard_ratios
from pancancer_assets.methods.statistics import bh
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.programs.hazards import program_hazards
from pancancer_assets.report.wording import SIGNIFICANT
from pancancer_assets.study.mortality import Endpoint


def replicate_programs(patients: pd.DataFrame, programs: pd.DataFrame, endpoint: Endpoint) -> pd.DataFrame:
    """The study's own Cox model, fitted anew. The study's findings fix the hypotheses and their signs."""
    study = programs.set_index("program").sort_index()
    table = study[["name"]].assign(study_hazard_ratio=study["hazard_ratio"])
    if patients.empty:
        return table.assign(reason="no validation cohort could be scored").reset_index()
    scores = pd.DataFrame(to_matrix(patients["programs"]), columns=study.index)
    table = table.join(program_hazards(scores, patients, Outcome.of(patients, endpoint))[0])
    table["fdr"] = bh(table["p_value"].where(study["fdr"] < SIGNIFICANT))
    alike = (table["hazard_ratio"] > 1) == (study["hazard_ratio"] > 1)
    verdict = np.where(table["fdr"] >= SIGNIFICANT, "inconclusive", np.where(alike, "replicates", "reversed"))
    return table.assign(verdict=np.where(table["fdr"].notna(), verdict, np.array(None))).reset_index()


def subgroup_trend(patients: pd.DataFrame, endpoint: Endpoint) -> pd.DataFrame:
    outcome = Outcome.of(patients, endpoint)
    counts = {"patients": len(patients), "events": outcome.event.sum()}
    if counts["events"] < LEAST_EVENTS:
        return pd.DataFrame([counts | {"reason": TOO_FEW}])
    order = patients["mortality_subgroup"].str.extract(r"(\d+)").astype(int)
    strata = patients.groupby(["cohort", "cancer_type"]).ngroup()
    return hazard_ratios(order, outcome.time, outcome.event, strata).assign(**counts)
