"""Whether a program follows how the samples were measured, and not the tumours."""

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort

_CLOSE, _BY_COHORT = 0.6, 0.2
_TRANSCRIPTS = {"mitochondrial transcripts": r"MT-.+", "nuclear transcripts": r"MALAT1|NEAT1"}


def artefacts(scores: pd.DataFrame, genes: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    """For each program, its closest sign of library quality, and how far its `genes` differ by cohort."""
    patients, names = cohort.patients, cohort.genes["gene"]
    groups = [patients["cohort"], patients["cancer_type"]]
    signs = _library_signs(cohort)
    signs = signs - signs.groupby(groups).transform("mean")
    scores = scores.reset_index(drop=True)
    correlations = signs.loc[:, signs.std() > 0].apply(scores.corrwith).abs().assign(none=0.0)
    levels = pd.DataFrame(
        {
            program: pd.DataFrame(
                cohort.expression[:, pd.Index(names).get_indexer(rows["gene"])]
                * np.sign(rows["loading"].to_numpy())
            ).mean(axis=1)
            for program, rows in genes.groupby("program")
        }
    )
    levels = levels - levels.groupby(patients["cancer_type"]).transform("mean")
    share = levels.groupby(groups).transform("mean").var() / levels.var()
    closest = correlations.max(axis=1)
    by_cohort = pd.Series("differs by cohort", share.index).where(share >= _BY_COHORT)
    return pd.DataFrame(
        {
            "quality_correlation": closest,
            "cohort_share": share,
            "caution": ("follows " + correlations.idxmax(axis=1)).where(closest >= _CLOSE, by_cohort),
        }
    )


def _library_signs(cohort: Cohort) -> pd.DataFrame:
    """What degradation, depth and the kind of library change in every sample."""
    detected = [np.count_nonzero(profile > 0) for profile in cohort.expression]
    signs = {"the number of genes detected": pd.Series(detected)}
    for name, pattern in _TRANSCRIPTS.items():
        signs[name] = pd.DataFrame(cohort.expression[:, cohort.genes["gene"].str.fullmatch(pattern)]).mean(
            axis=1
        )
    return pd.DataFrame(signs, dtype=float)
