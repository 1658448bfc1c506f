"""What is known of the clusters' leading genes. The background is the genes that could have led."""

import gseapy
import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from pancancer_assets.methods.statistics import bh

_DIRECTIONS = {"favorable": "favourable", "unfavorable": "unfavourable"}


def enrich_clusters(leading: pd.DataFrame, background: pd.Series, gene_sets: pd.DataFrame) -> pd.DataFrame:
    """Over-representation of each gene set. Sets with no leading gene count as tests, and are not listed."""
    # gseapy changes the case of names, so it is given codes.
    codes = {gene: f"G{number}" for number, gene in enumerate(background)}
    genes = {code: gene for gene, code in codes.items()}
    measured = gene_sets[gene_sets["gene"].isin(codes)].groupby(["source", "gene_set"])["gene"].agg(list)
    library = {str(number): [codes[gene] for gene in members] for number, members in enumerate(measured)}
    in_a_set, frames = set(gene_sets["gene"]), []
    for cluster, rows in leading.groupby("cluster"):
        if in_a_set.isdisjoint(rows["gene"]):
            continue
        found = gseapy.enrich(
            rows["gene"].map(codes).tolist(), library, background=list(genes), no_plot=True
        ).results
        counts = found["Overlap"].str.split("/", expand=True).astype(int)
        p_values = found["P-value"].to_numpy()
        frames.append(
            measured.index[found["Term"].astype(int)]
            .to_frame(index=False)
            .assign(
                cluster=cluster,
                overlap=counts[0].to_numpy(),
                set_size=counts[1].to_numpy(),
                odds_ratio=found["Odds Ratio"].to_numpy(),
                p_value=p_values,
                q_value=bh(np.append(p_values, np.ones(len(library) - len(found))))[: len(found)],
                genes=[";".join(sorted(genes[code] for code in hits.split(";"))) for hits in found["Genes"]],
            )
        )
    return pd.concat(frames).sort_values(["cluster", "p_value"], kind="stable") if frames else pd.DataFrame()


def look_up_prognosis(
    leading: pd.DataFrame, background: pd.Series, calls: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The Atlas's calls for the leading genes, and whether they have more than the background."""
    called = calls.loc[
        calls["prognostic"].astype(bool) & calls["gene"].isin(background), ["gene", "cancer", "direction"]
    ]
    called = called.assign(direction=called["direction"].map(_DIRECTIONS))
    prognostic = {"any": set(called["gene"])}
    prognostic |= {name: set(called["gene"][called["direction"] == name]) for name in _DIRECTIONS.values()}
    rows = []
    for cluster, genes in leading.groupby("cluster")["gene"]:
        for direction, known in prognostic.items():
            hits = len(known.intersection(genes))
            p_value = hypergeom.sf(hits - 1, len(background), len(known), len(genes))
            rows.append((cluster, direction, len(genes), hits, len(known) / len(background), p_value))
    tests = pd.DataFrame(
        rows, columns=["cluster", "direction", "genes", "prognostic", "background_rate", "p_value"]
    )
    return leading[["cluster", "gene", "rank"]].merge(called, on="gene"), tests.assign(
        q_value=bh(tests["p_value"])
    )
