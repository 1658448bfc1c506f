"""A step's version follows what its code does, and nothing else."""

import sys
from importlib import import_module
from itertools import count
from types import SimpleNamespace

import pytest

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.engine.build import Build
from pancancer_assets.engine.versions import Definition, code_version, reached
from pancancer_assets.study.load import load_study

FILES = {
    "steps": """
from PACKAGE import tables
LIMIT = 3
UNUSED = 1

@step(tables.TABLE, group="a")
def count(frame: int):
    from PACKAGE.science import total
    return total(frame, LIMIT) + tables.SCALE
""",
    "tables": "TABLE = 'A description.'\nSCALE = 2",
    "science": """
import numpy as np
WEIGHTS = {"a": 1}
WEIGHTS["b"] = 2

def total(frame, other):
    return np.sum([row * WEIGHTS["a"] for row in frame]) + Box().size + other

class Box:
    size: int = 5

def other():
    return 1
""",
}
NUMBERS = count()


@pytest.fixture
def version(tmp_path, monkeypatch):
    def of(old="", new="", **more):
        package = f"pancancer_assets_edited{next(NUMBERS)}"
        (folder := tmp_path / package).mkdir()
        monkeypatch.setitem(sys.modules, package, SimpleNamespace(__path__=[folder]))
        assert any(old in text for text in FILES.values())
        for name, text in ({name: text.replace(old, new) for name, text in FILES.items()} | more).items():
            (folder / f"{name}.py").write_text(text.replace("PACKAGE", package))
        return code_version([Definition(f"{package}.steps", "count")])

    return of


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3", "LIMIT = (3)  # A comment."),
        ("class Box:", 'class Box:\n    """A docstring."""\n'),
        ("total(frame, LIMIT)", "total(\n        frame,\n        LIMIT,\n    )"),
        ('"a": 1', "'a': 1"),
        ("frame: int", "frame: float"),
        ("UNUSED = 1", "UNUSED = 2"),
        ("return 1", "return 2"),
        ("A description.", "Another."),
    ],
)
def test_an_edit_that_cannot_change_a_result_keeps_the_version(version, old, new):
    assert version(old, new) == version()


def test_moved_code_keeps_its_version(version):
    assert version("PACKAGE.science", "PACKAGE.sums", sums=FILES["science"], science="") == version()
    assert version("LIMIT = 3", "from PACKAGE.limits import LIMIT", limits="LIMIT = 3") == version()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("LIMIT = 3", "LIMIT = 4"),
        ("LIMIT = 3", "LIMIT = 3.0"),
        ("SCALE = 2", "SCALE = 1"),
        ('["b"] = 2', '["a"] = 2'),
        ("size: int = 5", "size: int = 6"),
        ("np.sum", "np.mean"),
        ("import numpy as np", "import torch as np"),
        ("import total", "import other as total"),
        ("(frame, LIMIT)", "(LIMIT, frame)"),
    ],
)
def test_an_edit_that_can_change_a_result_changes_the_version(version, old, new):
    assert version(old, new) != version()


def test_all_the_code_that_a_step_runs_is_in_its_version(small_study, tmp_path):
    """Only the engine and the lake are left out: the lake's format version covers them."""
    calls = {}
    import_module("pancancer_assets.mortality.subgroups.drawing")  # Or its constants would count as calls.

    class Watched(Build):
        def compute(self, task):
            called = calls.setdefault(task.step, set())
            sys.setprofile(lambda frame, event, _: event == "call" and called.add(frame.f_code))
            try:
                return super().compute(task)
            finally:
                sys.setprofile(None)

    build = Watched(load_study(small_study, ["mortality.epochs=1", "response.epochs=1"]), tmp_path, CATALOGUE)
    for table in ("saved_model", "mortality_scores", "response_scores", "figure_cluster_types"):
        build.read(table)
    assert len(calls) > 20
    for step, called in calls.items():
        covered = reached(step.code)
        for code in called:
            module = code.co_filename.rpartition("pancancer_assets/")[2].removesuffix(".py").replace("/", ".")
            name = code.co_qualname.partition(".")[0]
            science = module.startswith(
                ("cohorts.", "evaluation.", "methods.", "mortality.", "response.", "report.")
            )
            own = "<" not in name and code.co_name != "__annotate__" and code.co_flags & 1
            if science and own and module != "methods.threads":
                assert Definition(f"pancancer_assets.{module}", name) in covered, step.name


def test_every_step_says_what_it_does():
    assert not [step.name for step in CATALOGUE.steps if not step.description]


@pytest.mark.parametrize("line", ["mortality", "response"])
def test_selecting_the_scores_gives_the_predictions_too(small_build, line):
    assert small_build.graph.makers[f"{line}_predictions"] in small_build.graph.selected([f"{line}_scores"])
