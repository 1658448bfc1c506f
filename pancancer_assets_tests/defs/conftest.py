import sys

import dagster as dg
import pytest

from pancancer_assets import catalogue
from pancancer_assets.api import tables
from pancancer_assets.cli.main import main
from pancancer_assets.defs import assemble
from pancancer_assets.lake.store import filesystem_of
from pancancer_assets_tests.conftest import free_port
from pancancer_assets_tests.defs import toy
from pancancer_assets_tests.defs.lab import TOY, TOY_PAGE, Lab
from pancancer_assets_tests.programs import listening


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral() as opened:
        yield opened


@pytest.fixture
def new_lab(tmp_path, monkeypatch, instance):
    for module in (assemble, catalogue, tables):
        monkeypatch.setattr(module, "CATALOGUE", TOY)
    monkeypatch.setitem(sys.modules, "pancancer_assets.report.page", TOY_PAGE)
    monkeypatch.setattr(toy, "trained_epochs", [])
    return Lab(tmp_path / "project", instance)


@pytest.fixture
def lab(new_lab):
    assert new_lab.run().computed == 14
    return new_lab


@pytest.fixture
def call(monkeypatch, capsys):
    """A command in this process, and what it printed."""

    def run(lab, name, *more, status=0):
        monkeypatch.setattr(sys, "argv", ["pancancer", *lab.arguments(name, *more)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed
        return printed

    return run


@pytest.fixture
def bucket(tmp_path, monkeypatch):
    port = free_port()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for key in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(key, "test")
    with listening(
        [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", port], port, tmp_path / "s3.log"
    ):
        filesystem_of("s3://").clear_instance_cache()  # An earlier test's client has its server's port.
        filesystem_of("s3://").mkdir("lab")
        yield "s3://lab/lake"
