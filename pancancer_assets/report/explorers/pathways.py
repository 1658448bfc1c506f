"""The pathways, genes and patients that `templates/pathways.js` draws."""

from typing import Any

import numpy as np
import pandas as pd

from pancancer_assets.report.explorers.patients import RESPONSE_FACTS, describe, response_patients
from pancancer_assets.report.packing import evenly_spaced, pack_map, pack_scores
from pancancer_assets.report.published import Published
from pancancer_assets.report.queries import GENE_TURNS, HEATMAP_GENES
from pancancer_assets.report.wording import minus_log10, sentence

MAX_PATHWAY_SCORES = 4_000_000
MAX_PATHWAY_GENES = 150_000


def pathways(results: Published) -> dict[str, Any] | None:
    if not results.has(
        "response_maps", "response_clusters", "pathway_activity", "pathway_contrasts", "gene_attributions"
    ):
        return None
    listing = results.frame("""
        SELECT pathway, category, leading_cluster, cliffs_delta, reason FROM pathway_contrasts
        WHERE fold = 'final' ORDER BY abs(cliffs_delta) DESC, pathway""")
    if listing.empty:
        return None
    listing["reason"] = listing.reason.map(sentence, na_action="ignore")
    if results.has("pathway_evidence"):
        evidence = results.frame("SELECT pathway, rank, auc, p_adjusted FROM pathway_evidence")
        listing = listing.merge(evidence, how="left").sort_values("rank", kind="stable")
    genes = _pathway_genes(results)
    features = genes.drop_duplicates("feature").feature.sort_values().tolist()
    shown = genes[genes.in_heatmap].drop_duplicates("feature")
    everyone = response_patients(results, "clustered")
    patients = everyone.iloc[evenly_spaced(len(everyone), MAX_PATHWAY_SCORES // (len(shown) + len(listing)))]
    keys = pd.MultiIndex.from_frame(patients[["cohort", "patient_id"]])
    inputs = results.frame("SELECT cohort, patient_id, inputs FROM response_inputs WHERE fold = 'final'")
    values = np.stack(
        [np.ma.filled(row, np.nan) for row in inputs.set_index(["cohort", "patient_id"]).inputs[keys]]
    )
    activity = results.frame(
        "SELECT pathway, cohort, patient_id, activity FROM pathway_activity WHERE fold = 'final'"
    )
    activity = activity.pivot(index=["cohort", "patient_id"], columns="pathway", values="activity").reindex(
        keys
    )
    genes = genes.assign(feature=pd.Index(features).get_indexer(genes.feature))
    by_pathway = dict(iter(genes.groupby("pathway")))
    columns = ["feature", "delta", "height", "attribution", "prioritized"]
    entries = []
    for entry in _plain(listing).to_dict("records"):
        rows = by_pathway.get(entry["pathway"], genes[:0])
        entries.append(
            entry
            | {
                "activity": pack_scores(activity[entry["pathway"]].to_numpy(float)),
                "size": int(rows["size"].max()) if len(rows) else 0,
                "heatmap": rows[rows.in_heatmap]
                .sort_values("leading_cluster", kind="stable")
                .feature.tolist(),
                "genes": _plain(rows[columns]).to_numpy().tolist(),
            }
        )
    scores = {row.feature: pack_scores(values[:, row.position - 1]) for row in shown.itertuples()}
    note = f" To keep this file small, {len(patients):,} of the {len(everyone):,} patients are drawn."
    return {
        "patients": describe(patients[RESPONSE_FACTS]),
        "map": pack_map(patients[["mds_x", "mds_y"]].to_numpy(float)),
        "features": features,
        "scores": [scores.get(feature, "") for feature in features],
        "entries": entries,
        "note": note if len(patients) < len(everyone) else "",
    }


def _pathway_genes(results: Published) -> pd.DataFrame:
    """Every pathway's genes. Past the limit, the largest pathways lose their least important ones."""
    genes = results.frame(f"""
        WITH genes AS (
            SELECT *, {GENE_TURNS} AS turn, count(*) OVER (PARTITION BY pathway) AS size
            FROM gene_attributions WHERE fold = 'final')
        SELECT pathway, feature, position, size, leading_cluster, round(2 * auc - 1, 2) AS delta, fdr,
               printf('%.2g', mean_abs_attribution)::DOUBLE AS attribution,
               prioritized::INTEGER AS prioritized,
               row_number() OVER (PARTITION BY pathway ORDER BY turn, rank) <= {HEATMAP_GENES} AS in_heatmap
        FROM genes JOIN response_features USING (fold, feature)
        ORDER BY in_heatmap DESC, rank, pathway LIMIT {MAX_PATHWAY_GENES}""")
    return genes.assign(height=minus_log10(genes.fdr).round(2)).sort_values(
        "attribution", ascending=False, kind="stable"
    )


def _plain(frame: pd.DataFrame) -> pd.DataFrame:
    """With None for a missing value, since JSON has no NaN."""
    return frame.astype(object).where(frame.notna(), None)
