"""How soon Dagster's UI, in a real browser, shows 6 folds x 499 epochs of partitions."""

import shutil
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Clock, Finding, Skipped, at_most
from benchmarks.studies import simulated
from pancancer_assets_tests.conftest import free_port
from pancancer_assets_tests.defs.dagster_ui import all_partitions, ask, open_launch_dialog
from pancancer_assets_tests.programs import eventually, headless, listening

TABLE, USABLE_SECONDS = "layer_manifolds", 3
OVERRIDES = ["preset=paper", "mortality.snapshots=all", "mortality.map_folds=['0','1','2','3','4','final']"]


def run(bench: Bench) -> Iterator[Finding]:
    if not (chromium := shutil.which("chromium")):
        raise Skipped("needs Chromium")
    study, lake = simulated(bench, 500, 500), bench.folder / "ui_lake"
    port = free_port()
    key, count = bench.measure(record_partitions, study, lake).value
    settings = [word for override in OVERRIDES for word in ("--set", override)]
    program = Path(sys.executable).with_name("pancancer")
    command = [program, "ui", study, "--lake", lake, "--port", port, "--no-watch", *settings]
    site = f"http://127.0.0.1:{port}"
    with listening(command, port, bench.folder / "ui.log"), headless(chromium) as browser:
        eventually(lambda: ask(port, "{assetNodes {id}}")["assetNodes"])
        page, clocks = browser.new_page(), defaultdict[str, Clock](Clock)
        page.goto(f"{site}/assets")  # The UI's scripts are then cached, as in use.
        page.get_by_text("demo").first.wait_for()
        with clocks["The asset in its graph"]():
            page.goto(f"{site}/assets/{'/'.join(key)}?view=lineage")
            page.get_by_text("layer_shap").first.wait_for()
        with clocks["Its list of partitions"]():
            page.goto(f"{site}/assets/{'/'.join(key)}?view=partitions")
            page.get_by_text(f"Materialized ({count})").wait_for()
        with clocks["The dialog that launches them, with all chosen"]():
            all_partitions(page, open_launch_dialog(page))
            page.get_by_role("dialog").get_by_text(f"{count:,} partitions").wait_for()
    for label, clock in clocks.items():
        yield at_most(label, clock.seconds, USABLE_SECONDS, " s")


def record_partitions(clock: Clock, study: Path, lake: Path) -> tuple[list[str], int]:
    """Tell a scratch instance that every partition exists. The UI reads only these events, not the lake."""
    import dagster as dg

    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.defs.assets import StudyAssets
    from pancancer_assets.defs.instance import dagster_home, open_instance
    from pancancer_assets.defs.partitioning import key_of
    from pancancer_assets.engine.plan import Plan
    from pancancer_assets.lake.partitions import Cell
    from pancancer_assets.study.load import load_study

    plan = Plan(load_study(study, OVERRIDES), lake, CATALOGUE)
    key, cells = StudyAssets(plan).key(TABLE), plan.graph.cells_of(TABLE, Cell())
    with open_instance(dagster_home(str(lake))) as instance:
        for cell in cells:
            instance.report_runless_asset_event(dg.AssetMaterialization(key, partition=key_of(cell)))
    return list(key.path), len(cells)
