"""Whether a matrix's columns look like human expression, gene by gene. Ranks make the unit irrelevant."""

import re

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.matrices.matrix import Matrix

# A model-made list of genes that are abundant in any human tissue: ribosomal proteins, the cytoskeleton,
# glycolysis, chaperones and translation.
_ABUNDANT = re.compile(
    r"RP[LS]\d\d?A?|RPLP[012]|ACTB|ACTG1|ALDOA|ANXA2|APP|ARF1|ATF4|B2M|BTF3|CALM[12]|CALR|CANX|CD63|CD81|CFL1"
    r"|COX4I1|CTS[BD]|DDX5|EEF1A1|EEF2|EIF1|EIF4G2|ENO1|FTH1|FTL|GAPDH|GNAS|HLA-[ABC]|HNRNP(A1|A2B1|C|K)"
    r"|HSP90(AA1|AB1|B1)|HSPA[58]|ITM2B|LDHA|MYL6|NACA|NCL|NPM1|OAZ1|P4HB|PABPC1|PFN1|PGK1|PKM|PPI[AB]|PRDX1"
    r"|PSAP|PTMA|RACK1|RHOA|SQSTM1|TMBIM6|TMSB10|TMSB4X|TPI1|TPT1|TUBA1B|TUBB|UB[BC]|UBA52|YBX1|YWHA[BEZ]"
)
MIN_ABUNDANT = 10
HUMAN_RANK, CHANCE_RANK = 0.8, 0.62
"""Abundant genes' mean rank is above the first in a sound sample, and near 0.5 under wrong gene ids."""
SHARED_PROFILE = 0.7
_LARGEST_LOG = 21
_GENES, _MIN_GENES = 500, 50


def measure_likeness(matrix: Matrix, genes: pd.Series) -> pd.DataFrame:
    """For each sample, two measures that are NaN where there are too few genes.

    `abundant` is the mean rank, from 0 to 1, of the genes that are abundant in human tissue. `typical` is
    the correlation of its ranks with the matrix's median ranks. `foreign` says that by either measure, or by
    being logs among plain values, it does not belong with the other columns. It is NaN if nothing can tell.
    """
    genes = genes.dropna().sort_values().drop_duplicates()
    is_abundant = genes.map(lambda gene: bool(_ABUNDANT.fullmatch(gene))).astype(bool)
    spread = genes.index[~is_abundant][:: max(1, len(genes) // _GENES)]
    likeness = pd.DataFrame(np.nan, range(len(matrix.samples)), ["abundant", "typical", "foreign"])
    if len(spread) < _MIN_GENES:
        return likeness
    others = matrix.values[:, spread]
    ranks = pd.DataFrame(others).rank(axis=1, pct=True)
    centred = (ranks - 0.5).fillna(0).to_numpy()
    centred = centred - centred.mean(axis=1, keepdims=True)
    usual = np.median(centred, axis=0)
    lengths = np.linalg.norm(centred, axis=1) * np.linalg.norm(usual - usual.mean())
    if len(ranks) > 2:
        likeness["typical"] = centred @ usual / np.maximum(lengths, 1e-9)
    if is_abundant.sum() >= MIN_ABUNDANT:
        both = pd.DataFrame(np.hstack([matrix.values[:, genes.index[is_abundant]], others]))
        ranks = both.rank(axis=1).iloc[:, : is_abundant.sum()]
        # The Mann-Whitney AUC of the abundant genes against the others.
        below = ranks.mean(axis=1) - (ranks.count(axis=1) + 1) / 2
        likeness["abundant"] = below / np.maximum(np.isfinite(others).sum(axis=1), 1)
    if is_abundant.sum() >= 3 * MIN_ABUNDANT and likeness["abundant"].max() > HUMAN_RANK:
        likeness["foreign"] = (likeness["abundant"] < CHANCE_RANK).astype(float)
    if len(ranks) > 2 and (typical := likeness["typical"].median()) > SHARED_PROFILE:
        likeness["foreign"] = np.fmax(likeness["foreign"], (likeness["typical"] < typical / 3).astype(float))
    highest = np.fmax.reduce(others, axis=1)
    logged = (highest < _LARGEST_LOG) & (np.nan_to_num(others) % 1 != 0).any(axis=1)
    if logged.any() and (linear := highest > 50 * _LARGEST_LOG).any():
        likeness.loc[logged if logged.sum() <= linear.sum() else linear, "foreign"] = 1.0
    return likeness
