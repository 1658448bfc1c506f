"""Each program's genes, its name, and its twin in every other fold."""

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from pancancer_assets.lake.vectors import to_vectors
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.model.network import PROGRAMS, Dann
from pancancer_assets.mortality.subgroups.annotation import enrich_clusters
from pancancer_assets.study.base import FINAL_FOLD

RECURS = 0.8
"""A program recurs if its loadings correlate this well with its twin's, in every fold."""

_TESTED_GENES, _LEAST_LOADING, _NAMING_FDR = 50, 0.3, 0.01
_NAMING_SHARE = 0.2
"""A set names a program only if it holds this share of the program's strongest genes."""
_NAMED_GENES, _LISTED_GENES = 3, 10


def read_programs(fold: Fold, network: Dann) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every patient's scores, and each gene's correlation with each program in the training patients."""
    scores = network.read(fold, (PROGRAMS,))[PROGRAMS]
    own, x = scores[fold.training] - scores[fold.training].mean(axis=0), fold.x[fold.training]
    x -= x.mean(axis=0)
    lengths = np.outer(np.linalg.norm(own, axis=0), np.sqrt(np.einsum("ij,ij->j", x, x)))
    numbers = pd.RangeIndex(1, scores.shape[1] + 1, name="program")
    loadings = pd.DataFrame(own.T @ x / lengths.clip(1e-12), numbers, pd.Index(fold.genes, name="gene"))
    return fold.keys.assign(scores=to_vectors(scores)), loadings.stack().reset_index(name="loading")


def match_programs(loadings: pd.DataFrame) -> pd.DataFrame:
    """Pair each fold's programs one to one with the final fold's, by the correlation of their loadings."""
    wide = {
        fold: rows.pivot(index="gene", columns="program", values="loading")
        for fold, rows in loadings.groupby("fold")
    }
    final, frames = wide.pop(FINAL_FOLD), []
    for fold, own in wide.items():
        pairs = (
            pd.concat([final, own], axis=1).corr().fillna(0).to_numpy()[: final.shape[1], final.shape[1] :]
        )
        rows, columns = linear_sum_assignment(-np.abs(pairs))
        found = {"program": rows + 1, "own_program": columns + 1, "correlation": pairs[rows, columns]}
        frames.append(pd.DataFrame(found).assign(fold=fold))
    return pd.concat(frames, ignore_index=True)


def strongest_genes(loadings: pd.DataFrame) -> pd.DataFrame:
    """The final fold's genes that follow each program most closely, `high` or `low` as it rises."""
    final = loadings[loadings["fold"] == FINAL_FOLD].sort_values(
        "loading", key=np.abs, ascending=False, kind="stable"
    )
    final = final[(final["loading"].abs() >= _LEAST_LOADING) | ~final["program"].duplicated()]
    final = final.assign(expression=np.where(final["loading"] > 0, "high", "low"))
    return final.groupby(["program", "expression"]).head(_TESTED_GENES)


def name_programs(
    loadings: pd.DataFrame, matches: pd.DataFrame, gene_sets: pd.DataFrame | None
) -> pd.DataFrame:
    """A row for each program, named by its most enriched gene set, if one is clear, and its first genes."""
    genes = strongest_genes(loadings)
    signed = np.where(genes["expression"] == "high", "", "low ") + genes["gene"]
    listed = signed.groupby(genes["program"]).agg(list)
    table = pd.DataFrame({"genes": listed.str[:_LISTED_GENES].str.join(", "), "gene_set": None})
    if gene_sets is not None:
        background = loadings["gene"][loadings["fold"] == FINAL_FOLD].drop_duplicates()
        found = enrich_clusters(genes.rename(columns={"program": "cluster"}), background, gene_sets)
        if len(found):
            tested = found.join(
                genes.groupby(["program", "expression"]).size().rename("tested"), ["cluster", "expression"]
            )["tested"]
            clear = (found["q_value"] < _NAMING_FDR) & (found["overlap"] >= _NAMING_SHARE * tested)
            best = found[clear].drop_duplicates("cluster").set_index("cluster")
            table["gene_set"] = best["expression"].map({"high": "", "low": "low "}) + best["gene_set"]
    first, match = (
        listed.str[:_NAMED_GENES].str.join(", "),
        matches["correlation"].abs().groupby(matches["program"]),
    )
    return table.assign(
        name=(table["gene_set"].astype("string") + " (" + first + ")").fillna(first),
        least_match=match.min(),
        recurs=((match.min() >= RECURS) & (match.size() == matches["fold"].nunique())).reindex(
            table.index, fill_value=False
        ),
    )
