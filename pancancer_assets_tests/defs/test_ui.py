"""Dagster's UI in a real browser, against the webserver and daemon that `workspace.yaml` starts."""

import os
import sys

from playwright import sync_api as playwright

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.defs.assemble import definitions_for
from pancancer_assets.defs.instance import open_instance
from pancancer_assets.defs.target import Target, to_environment
from pancancer_assets.engine.build import Build
from pancancer_assets.study.load import load_study
from pancancer_assets_tests.conftest import TESTS, free_port
from pancancer_assets_tests.defs.dagster_ui import all_partitions, ask, open_launch_dialog, runs
from pancancer_assets_tests.programs import eventually, listening

BACKFILLS = "{partitionBackfillsOrError {... on PartitionBackfills {results {status}}}}"


def test_every_asset_is_described_and_lineage_starts_at_the_files(small_study, tmp_path):
    assets = definitions_for([Target.of(small_study, tmp_path)]).resolve_asset_graph()
    for node in assets.asset_nodes:
        assert node.description
        assert bool(node.parent_keys) != (node.key.path[1] == "inputs"), node.key
        if "parquet" in node.kinds:
            assert all(column.description for column in node.metadata["dagster/column_schema"].columns)
    by_epoch = {
        node.key.path[-1]
        for node in assets.asset_nodes
        if getattr(node.partitions_def, "partition_dimension_names", None) == ["epoch", "fold"]
    }
    assert by_epoch >= {
        *("dann_checkpoints", "dann_activations", "layer_shap", "layer_manifolds"),
        *("bdvae_checkpoints", "bdvae_latents"),
    }


def one_partition(page, dialog):
    for key in ("0003", "final"):
        dialog.get_by_text("Select a partition").first.click()
        page.get_by_role("menuitem").filter(has_text=key).click()
        dialog.get_by_text("Launch runs to materialize").click()


def launch(page, asset, choose, chosen):
    """Dagster's dialog can lose a click while it is still loading, so choose again until it shows."""
    for tries_left in reversed(range(4)):
        try:
            page.goto(asset)
            choose(page, dialog := open_launch_dialog(page))
            dialog.get_by_text(chosen, exact=True).wait_for()
            dialog.get_by_role("button", name="Launch").last.click()
            return
        except playwright.TimeoutError:
            if not tries_left:
                raise


def test_a_partition_and_a_backfill_from_the_browser(small_study, browser, tmp_path):
    port, lake, home = free_port(), tmp_path / "lake", tmp_path / "home"
    open_instance(home).dispose()
    environment = os.environ | to_environment([Target.of(small_study, lake)]) | {"DAGSTER_HOME": str(home)}
    command = [sys.executable, "-m", "dagster", "dev", "-w", "workspace.yaml", "-p", port]

    def stored():
        return Build(load_study(small_study), lake, CATALOGUE).files("dann_activations")

    with (
        listening(command, port, tmp_path / "log", env=environment, cwd=TESTS.parent),
        browser.new_page() as page,
    ):
        site, asked = f"http://127.0.0.1:{port}", []
        page.on("request", lambda request: request.url.startswith("http") and asked.append(request.url))
        page.set_default_timeout(90_000)
        page.goto(f"{site}/locations/pancancer_assets.definitions/asset-groups/mortality_network")
        page.get_by_text("dann_").first.wait_for()  # Only the nodes in view are drawn.

        page.set_default_timeout(30_000)
        asset = f"{site}/assets/demo/dann_activations"
        launch(page, asset, one_partition, "1 partition")
        eventually(lambda: {run["status"] for run in runs(port)} & {"SUCCESS", "FAILURE"}, pause=2)
        assert list(stored()) == [("final", 3)]

        launch(page, asset, all_partitions, "6 partitions")
        eventually(lambda: "COMPLETED" in str(ask(port, BACKFILLS)), pause=3)
        assert "COMPLETED_SUCCESS" in str(ask(port, BACKFILLS))
        assert len(stored()) == 6
        assert all(url.startswith(site) for url in asked)
