"""The summary views, the SQL cookbook and the Python API, on the small simulated study."""

import inspect
import json
import re
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

import pancancer_assets
from pancancer_assets import compute
from pancancer_assets.api.results import FEATURE_LAYER, Results
from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.engine.publish import publish
from pancancer_assets.errors import InputError
from pancancer_assets.lake.vectors import to_matrix

DOCS = Path(__file__).parents[2] / "docs"
COOKBOOK = (DOCS / "sql.md").read_text(encoding="utf-8")
QUERIES = dict(re.findall(r"^### ([^\n]+).*?```sql\n(.*?)```", COOKBOOK, re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def results(small_build):
    for step in small_build.graph.steps:
        if not step.group.endswith("figures"):
            small_build.ensure(step, small_build.graph.shapes[step].cells)
    publish(small_build)
    return Results(small_build.store.url)


@pytest.fixture(scope="module")
def truth(small_study):
    return json.loads(small_study.with_name("truth.json").read_text())


@pytest.mark.parametrize("question", QUERIES)
def test_each_cookbook_query_has_an_answer(results, question):
    answer = results.sql(QUERIES[question])
    assert len(answer) or "exclusions" in QUERIES[question]  # The simulated study leaves no one out.


def test_the_manuals_python_runs(results):
    assert len(QUERIES) >= 12
    manual = (DOCS / "python.md").read_text(encoding="utf-8")
    code, names = re.search(r"## Read the results.*?```python\n(.*?)```", manual, re.DOTALL)[1], {}
    exec(code.replace('"data_lake/demo"', repr(results.folder)), names)
    assert len(names["values"]) == names["features"].n_obs == 500


def test_every_table_and_column_has_a_comment_and_views_are_as_declared(results):
    assert results.tables.str.len().min() > 0
    columns = results.sql("FROM duckdb_columns() WHERE database_name = 'results' AND schema_name = 'main'")
    assert columns.table_name[columns.comment.isna()].tolist() == []
    for view in (view for view in CATALOGUE.views if "_signature_" not in view.name):  # The study has none.
        found = columns.loc[columns.table_name == view.name, ["column_name", "data_type"]]
        assert found.to_numpy().tolist() == [[column.name, column.type] for column in view.columns]


def test_the_leaderboard_has_one_main_model_for_each_line_and_scheme_best_first(results):
    for _, board in results.table("leaderboard").groupby(["line", "scheme"]):
        assert board.role.tolist().count("main") == 1
        assert board.model.is_unique
        assert board.value.dropna().is_monotonic_decreasing


def test_the_top_views_lead_with_what_was_planted(results, truth):
    genes = results.table("top_genes", line="mortality")[:8]
    assert genes.direction.tolist() == [
        "unfavourable" if truth["survival_genes"][gene] > 0 else "favourable" for gene in genes.gene
    ]
    best = results.table("top_pathways", line="response", rank=1).iloc[0]
    planted = truth["response_pathways"][best.pathway]
    assert best.goes_with == ("response" if planted["direction"] > 0 else "no response")
    toward_response = truth["mutated_genes"] | dict.fromkeys(truth["inflammation_genes"], 1)
    for pathway in truth["response_pathways"].values():
        toward_response |= dict.fromkeys(pathway["genes"], pathway["direction"])
    genes = results.table("top_genes", line="response")[:15]
    stated = genes.direction.map({"favourable": 1, "unfavourable": -1})
    assert (genes.gene.map(toward_response) == stated).sum() >= 10


def test_cluster_survival_agrees_with_lifelines(results):
    held_out = results.table("response_clusters", scheme="cv", split="test").merge(
        results.table("response_patients")
    )
    rows = results.table("cluster_survival", line="response", scheme="cv", endpoint="pfs")
    assert set(rows.cluster) == set(held_out.cluster)
    for row in rows.itertuples():
        members = held_out[held_out.cluster == row.cluster]
        curve = KaplanMeierFitter().fit(members.pfs_time, members.pfs_event)
        assert (row.patients, row.events) == (len(members), members.pfs_event.sum())
        # The simulated trials survive alike, so standardizing to one mix of them changes little.
        assert row.survival_1y == pytest.approx(curve.predict(365.25), abs=0.03)
        assert curve.predict(row.median_days) == pytest.approx(0.5, abs=0.05)
    assert results.table("cluster_survival", line="mortality").patients.sum() == 500


def test_long_expression_has_the_input_files_values(results, small_build):
    written = pd.read_parquet(small_build.study.mortality.cohorts[0].expression).set_index("sample")["CD274"]
    values = results.table("mortality_expression_long", gene="CD274").set_index("sample_id").value
    np.testing.assert_allclose(values[written.index], written, atol=1e-5)


def test_latents_are_annotated_and_can_be_saved(results, small_build, tmp_path):
    features = results.mortality_latents(fold="0")
    stored = small_build.read("dann_activations", "0", features.uns["epoch"])
    stored = stored[stored.layer == FEATURE_LAYER]
    assert features.obs.patient_id.tolist() == stored.patient_id.tolist()
    np.testing.assert_array_equal(features.X, to_matrix(stored.activation))
    latents = results.response_latents()
    stored = to_matrix(small_build.read("bdvae_latents", "final", latents.uns["epoch"]).latents)
    assert np.isnan(stored).any() and np.isfinite(latents.X).all()
    np.testing.assert_array_equal(np.where(latents.layers["measured"], latents.X, np.nan), stored)
    best = results.table("top_pathways", line="response", rank=1).pathway.item()
    correlations = np.abs(np.corrcoef(latents.obs.responder, latents.X.T)[0, 1:])
    assert correlations[latents.var.pathway == best].max() > np.nanquantile(correlations, 0.9)
    for data in (features, latents):
        data.write_h5ad(tmp_path / "latents.h5ad")
        assert anndata.read_h5ad(tmp_path / "latents.h5ad").shape == data.shape


def test_mistakes_get_advice_and_values_stay_text(results):
    with pytest.raises(InputError, match="closest: leaderboard"):
        results.table("leaderbord")
    with pytest.raises(InputError, match="closest: scheme"):
        results.table("leaderboard", schema="cv")
    with pytest.raises(InputError, match=r"It has fold 0, 1.*final"):
        results.response_latents(fold="99")
    assert results.table("leaderboard", model="x' OR true --").empty


def test_one_table_is_computed_without_a_run(small_study, tmp_path):
    folds = compute(small_study, "mortality_folds", fold=1, lake=tmp_path)
    assert set(folds["fold"]) == {"1"} and set(folds["split"]) == {"train", "validation", "test"}
    with pytest.raises(InputError, match="no partition fold=7"):
        compute(small_study, "mortality_folds", fold=7, lake=tmp_path)


def test_every_public_call_shows_its_signature():
    public = [getattr(pancancer_assets, name) for name in pancancer_assets.__all__]
    methods = [method for each in public for _, method in inspect.getmembers(each, inspect.isfunction)]
    calls = [each for each in [*public, *methods] if inspect.isfunction(each)]
    assert len([inspect.signature(call) for call in calls]) > 15
