"""One ranked table of pan-cancer survival genes."""

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.methods.survival import RiskSets
from pancancer_assets.mortality.outcomes import Outcome
from pancancer_assets.mortality.scaling import gene_means, groups_of
from pancancer_assets.study.base import FINAL_FOLD
from pancancer_assets.study.mortality import Endpoint

TOP = 100
_GENES_AT_ONCE = 2000


def rank_genes(
    input_genes: pd.DataFrame, cohort: Cohort, endpoint: Endpoint
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The genes by their mean effect in the cross-validation folds, and the leading ones' z in each type.

    A fold whose filter dropped a gene counts as an effect of zero.
    """
    used = input_genes[
        (input_genes["method"] == "integrated_gradients") & (input_genes["fold"] != FINAL_FOLD)
    ]
    effects, importance = (
        used.pivot(index="gene", columns="fold", values=column).fillna(0)
        for column in ("effect", "importance")
    )
    effect = effects.mean(axis=1)
    sign = np.where(effect > 0, 1, -1)
    columns = pd.Index(cohort.genes["gene"]).get_indexer(effects.index)
    score, variance = (part.set_axis(effects.index) for part in cox_scores(cohort, columns, endpoint))
    z = score / np.sqrt(variance.where(variance > 1e-9))
    table = pd.DataFrame(
        {
            "direction": np.where(effect > 0, "unfavourable", "favourable"),
            "effect": effect,
            "importance": importance.mean(axis=1),
            "folds": effects.shape[1],
            "folds_agreeing": (effects.mul(sign, axis=0) > 0).sum(axis=1),
            "folds_in_top": ((effects.abs().rank(ascending=False) <= TOP) & (effects != 0)).sum(axis=1),
            "types": z.notna().sum(axis=1),
            "types_agreeing": (z.mul(sign, axis=0) > 0).sum(axis=1),
            "cox_z": score.sum(axis=1) / np.sqrt(variance.sum(axis=1).where(z.notna().any(axis=1))),
        }
    ).sort_values("effect", key=np.abs, ascending=False, kind="stable")
    by_type = z.loc[table.index[:TOP]].reset_index().melt("gene", var_name="cancer_type", value_name="cox_z")
    return table.assign(rank=np.arange(len(table)) + 1).reset_index(), by_type


def cox_scores(cohort: Cohort, columns: np.ndarray, endpoint: Endpoint) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each gene's Cox score at no effect, and its permutation variance: genes by types, within cohorts."""
    outcome = Outcome.of(cohort.patients, endpoint)
    score = {name: np.zeros(len(columns)) for name in outcome.by_type()}
    variance = {name: np.zeros(len(columns)) for name in score}
    for (_, name), rows in groups_of(cohort.patients).items():
        rows = rows[outcome.known[rows]]
        if len(rows) < 2:
            continue
        sets = RiskSets(outcome.time[rows], outcome.event[rows])
        excess = outcome.event[rows] - np.cumsum(sets.events / sets.at_risk(np.ones(len(rows))))[sets.step]
        means = gene_means(cohort.expression, rows)
        for start in range(0, len(columns), _GENES_AT_ONCE):
            block = slice(start, start + _GENES_AT_ONCE)
            values = np.nan_to_num(cohort.expression[np.ix_(rows, columns[block])] - means[columns[block]])
            score[name][block] += excess @ values
            variance[name][block] += np.square(values).sum(axis=0) * (excess @ excess) / (len(rows) - 1)
    return pd.DataFrame(score), pd.DataFrame(variance)
