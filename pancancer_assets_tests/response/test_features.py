"""Mutation features, markers, scaling and masks."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats.mstats import winsorize

from pancancer_assets.api.embedding import embed
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.errors import InputError
from pancancer_assets.response.features import markers
from pancancer_assets.response.features.categories import category_of
from pancancer_assets.response.features.masks import build_masks, elbow, shuffled_masks
from pancancer_assets.response.features.mutations import (
    CHANNELS,
    Catalog,
    channel,
    mutation_features,
    read_signatures,
    variant_scores,
)
from pancancer_assets.response.features.preprocessing import Preprocessing
from pancancer_assets.response.features.profiles import Profiles
from pancancer_assets.response.features.scaling import robust_moments
from pancancer_assets.response.fold import mask_columns
from pancancer_assets.study.response import PAPER, Features, Masks
from pancancer_assets_tests.response.chain import data_of


def patients_of(names, **columns):
    usual = {
        "cohort": "a",
        "cancer_type": "skin",
        "has_mutations": True,
        "mutation_assay": "exome",
        "tmb": np.nan,
    }
    return pd.DataFrame({"patient_id": list(names)} | usual | columns)


def variants_of(names, **columns):
    usual = {"cohort": "a", "gene": "TP53", "variant_class": "Missense_Mutation", "non_silent": True}
    unknown = {"context": None, "alt": None, "cadd_phred": np.nan}
    return pd.DataFrame({"patient_id": list(names)} | usual | unknown | columns)


def wide(features):
    return features.pivot(index="patient_id", columns="feature", values="value")


def test_what_a_patients_files_cannot_give_is_missing():
    patients = patients_of(
        "ezpu", has_mutations=[True, True, True, False], mutation_assay=["exome", "exome", "panel", "exome"]
    )
    variants = variants_of("eeep", non_silent=[True, True, False, True])
    catalog = Catalog(
        {"flat": [1 / 96] * 96}, {"p53": ["TP53", "MDM2"]}, {"kinase": ["BRAF"], "suppressor": ["TP53"]}
    )
    table = wide(mutation_features(patients, variants, catalog))
    counted = ["tmb_exome", "oncogenic_p53", "drug_kinase", "drug_suppressor"]
    assert table.loc["e"].dropna().to_dict() == dict(zip(counted, [2, 1, 0, 1], strict=True))
    assert table.loc["z"].dropna().to_dict() == dict.fromkeys(counted, 0)
    assert table.loc["p"].dropna().to_dict() == {"tmb_panel": 1}
    assert table.loc["u"].isna().all()


def test_exposures_recover_a_mixture_from_either_strand():
    assert channel("AGT", "A") == channel("ACT", "T") == "A[C>T]T"
    rng = np.random.default_rng(0)
    profiles = rng.dirichlet(np.full(96, 0.2), 3)
    drawn = rng.choice(CHANNELS, 3000, p=[0.7, 0.3, 0] @ profiles)
    variants = variants_of("e" * 3000, context=[c[0] + c[2] + c[6] for c in drawn], alt=[c[4] for c in drawn])
    catalog = Catalog(dict(zip("xyz", profiles.tolist(), strict=True)))
    table = wide(mutation_features(patients_of("e"), variants, catalog))
    np.testing.assert_allclose(table.loc["e", list("xyz")], [0.7, 0.3, 0], atol=0.03)


def test_signatures_are_joined_on_their_labels(tmp_path):
    table = pd.DataFrame({"SBS1": np.arange(96.0)}, pd.Index(CHANNELS, name="Type"))
    table[::-1].to_csv(tmp_path / "reversed.csv")
    np.testing.assert_allclose(read_signatures(tmp_path / "reversed.csv")["SBS1"], table["SBS1"] / 4560)
    for name, text in {"short.tsv": table[:90].to_csv(sep="\t"), "empty.tsv": ""}.items():
        (tmp_path / name).write_text(text)
        with pytest.raises(InputError, match=name):
            read_signatures(tmp_path / name)


@pytest.mark.parametrize(("build", "share"), [("GRCh37", 0.365065), ("GRCh38", 0.370624)])
def test_cosmics_tables(shared_data, build, share):
    signatures = pd.DataFrame(
        read_signatures(shared_data / f"mutations/COSMIC_v3_SBS96_{build}.tsv"), CHANNELS
    )
    assert signatures.shape == (96, 67)
    assert signatures.loc["A[C>T]G", "SBS1"] == pytest.approx(share, abs=1e-3)
    assert signatures[["SBS2", "SBS13"]].idxmax().str[:5].tolist() == ["T[C>T", "T[C>G"]


def test_a_genes_score_is_its_worst_variant():
    variants = variants_of(
        "aabbc",
        variant_class=["Missense_Mutation", "Nonsense_Mutation", "Missense_Mutation", "Silent", "Silent"],
        non_silent=[True, True, True, False, False],
        cadd_phred=[np.nan, np.nan, 3.0, 12.0, np.nan],
    )
    scores = variant_scores(variants)[["patient_id", "score", "source"]]
    assert scores.to_numpy().tolist() == [["a", 35.0, "variant_class"], ["b", 12.0, "cadd"]]


def test_genes_off_a_panel_are_missing_and_small_cohorts_borrow_a_scale():
    names = [f"p{number}" for number in range(22)]
    cohorts = ["a"] * 10 + ["b"] * 10 + ["c"] * 2
    patients = patients_of(
        names, cohort=cohorts, mutation_assay=["panel" if c == "b" else "exome" for c in cohorts]
    )
    variants = pd.concat(
        [variants_of(names[:3], gene="TTN"), variants_of(names[10:13], cohort="b")], ignore_index=True
    )
    expression = np.random.default_rng(0).normal(5, 1, (22, 30)).astype(np.float32)
    expression[10:] += 4
    genes = pd.DataFrame({"gene": [f"G{number}" for number in range(30)], "protein_coding": True})
    summaries = mutation_features(patients, variants, Catalog())
    profiles = Profiles(Cohort(patients, genes, expression), summaries, variant_scores(variants))
    fitted = Preprocessing.from_bytes(Preprocessing.fit(profiles, Features()).to_bytes())
    scaled = fitted.transform(profiles.matrix(fitted.features), patients, np.ones(22, bool))
    inputs = pd.DataFrame(scaled.inputs, cohorts, fitted.features["feature"])
    assert inputs.loc["b", "cadd_TTN"].isna().all() and inputs.loc["b", "cadd_TP53"].notna().all()
    assert (inputs.loc["a", "cadd_TP53"] == 0).all()
    assert list(scaled.scaled_by[-3:]) == ["training patients", "b", "b"]


def test_robust_moments_are_winsorized():
    values = np.random.default_rng(0).standard_cauchy((60, 3))
    values[:20, 1], values[2:, 2] = np.nan, np.nan
    centre, scale = robust_moments(values, 0.1)
    for column, known in enumerate([values[:, 0], values[20:, 1]]):
        expected = winsorize(known, (0.05, 0.05))
        assert (centre[column], scale[column]) == pytest.approx((expected.mean(), expected.std(ddof=1)))
    assert np.isnan(centre[2])


def test_markers_use_the_genes_present_under_old_or_new_symbols():
    features = pd.DataFrame({"feature": ["CTGF", "TAGLN", "CD274", "C10orf54", "tmb_clinical", "tmb_exome"]})
    values = np.array([[1, 3, 2, 1, 0.5, -1], [np.nan, 3, 1, 2, np.nan, -1]])
    scores = pd.DataFrame(markers.marker_scores(features, values, values), columns=markers.MARKERS)
    assert scores[["tgf_beta", "impres", "tmb"]].to_numpy().tolist() == [[2, 1, 0.5], [3, 0, -1]]
    assert scores["cytolytic"].isna().all()


def test_markers_are_the_published_ones(shared_data):
    weights = pd.read_csv(shared_data / "gene_sets/ayers_gep18_weights.tsv", sep="\t").dropna()
    assert markers.SIGNATURES["gep"].weights == dict(weights[["gene", "weight"]].to_numpy())
    pairs = pd.read_csv(shared_data / "gene_sets/impres_pairs.tsv", sep="\t")
    assert set(markers.IMPRES_PAIRS) == set(pairs.itertuples(index=False))


def test_masks_cover_every_feature_and_follow_the_papers_filters(small_build):
    data = data_of(small_build, "final")
    genes = list(data.features.loc[data.features["feature"].str.startswith("cadd_"), "gene"][:30])
    sets = {
        ("KEGG_2021", "Rap1 signaling pathway"): genes[:12],
        ("KEGG_2021", "Ribosome"): genes[:12],
        ("KEGG_2021", "Short pathway"): genes[:9],
        ("mine", "Rap1 signaling pathway"): [*genes[10:25], *"VWXYZ"],
        ("mine", "residual"): genes[:10],
        ("mine", "unmeasured, a/b: c"): list("ABCDEFGHIJ"),
    }
    rows = [("gene_sets", *key, gene) for key, own in sets.items() for gene in own]
    table = pd.DataFrame(rows, columns=["collection", "source", "gene_set", "gene"])
    masks, overlap = build_masks(data, table, Masks(**PAPER["masks"] | {"latents": 100}))
    encoded = ["Rap1 signaling pathway", "(mine) Rap1 signaling pathway", "(mine) residual"]
    assert list(overlap.loc[overlap["reason"].isna(), "pathway"]) == encoded
    assert set(masks.query("kind == 'gene_set'")["pathway"]) == {
        *encoded,
        *(f"wes_{name}" for name in encoded),
    }
    assert overlap.set_index("pathway").loc[encoded[1], ["rna_overlap", "wes_overlap"]].tolist() == [
        0.75,
        0.75,
    ]
    assert masks["pathway"].is_unique and masks["n_latents"].sum() == pytest.approx(100, abs=6)
    unread = data.features.drop(np.concatenate(mask_columns(masks)))
    assert list(unread["feature"]) == ["tmb_panel"]
    for own, mask in zip(
        mask_columns(shuffled_masks(masks, data.features, 0)), masks.itertuples(), strict=True
    ):
        assert len(set(own)) == mask.n_features and set(data.features["modality"][own]) == {mask.modality}


def test_the_elbow_is_the_planted_rank():
    rng = np.random.default_rng(0)
    assert (
        elbow(rng.standard_normal((200, 4)) @ rng.standard_normal((4, 40)) + rng.normal(0, 0.3, (200, 40)))
        == 4
    )


@pytest.mark.parametrize(
    ("name", "genes", "category"),
    [
        ("G2M_CHECKPOINT", "CDK1 CCNB1 PLK1 TOP2A", "cancer signalling"),
        ("GEP18_Tcell_inflamed", "CD8A CXCL9 CMKLR1 HLA-E", "immune"),
        ("my third set", "GZMA PRF1", "immune"),
        ("Viral uptake of glucose", "HK2 LDHA PKM", "metabolic and other"),
    ],
)
def test_a_pathways_group_follows_its_genes(name, genes, category):
    assert category_of(name, genes.split()) == category


def test_real_pathways_are_in_the_papers_groups(shared_data):
    lines = [
        line.split("\t")
        for name in ("KEGG_2021_Human", "hallmark.v7.0.symbols")
        for line in (shared_data / f"gene_sets/{name}.gmt").read_text().splitlines()
    ]
    found = {name: category_of(name, set(genes) - {""}) for name, _, *genes in lines}
    expected = {
        "Cytokine-cytokine receptor interaction": "immune",
        "Rap1 signaling pathway": "cancer signalling",
        "HALLMARK_G2M_CHECKPOINT": "cancer signalling",
        "Neuroactive ligand-receptor interaction": "neuronal",
        "cAMP signaling pathway": "neuronal",
        "Insulin signaling pathway": "metabolic and other",
        "Cardiac muscle contraction": "metabolic and other",
    }
    assert {name: found[name] for name in expected} == expected


def test_anndata_in_and_out():
    rng = np.random.default_rng(0)
    program, values = rng.standard_normal(60), rng.normal(5, 0.3, (60, 25))
    values[:, :12] += program[:, None]
    obs = pd.DataFrame({"responder": program > 0}, [f"s{number}" for number in range(60)])
    adata = anndata.AnnData(sparse.csr_matrix(values), obs, pd.DataFrame(index=[f"G{n}" for n in range(25)]))
    latents = embed(adata, {"program": adata.var_names[:12]}, epochs=2)
    assert list(latents.obs_names) == list(obs.index) and set(latents.var["pathway"]) == {
        "program",
        "residual",
    }
    assert np.corrcoef(latents.to_df()["program#1"], program)[0, 1] > 0.95
    with pytest.raises(InputError, match="responder"):
        embed(anndata.AnnData(values), {})
