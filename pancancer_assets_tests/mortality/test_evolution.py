"""Maps of every epoch, made side by side from a replay of the training."""

from functools import partial
from itertools import islice

import pandas as pd
import pytest

from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.methods.networks.training import train
from pancancer_assets.mortality.explanation.evolution import LayerMapper, map_epochs
from pancancer_assets.mortality.model import training
from pancancer_assets.study.analysis import Umap
from pancancer_assets.study.mortality import Explainer, Maps
from pancancer_assets_tests.methods.test_training import Slot
from pancancer_assets_tests.mortality.helpers import SMALL_PAPER, toy_fold


def mapped(epochs, threads, slot):
    mapper = LayerMapper(toy_fold(), Explainer(trees=5), Maps(umap=Umap(iterations=10)), 0)
    mapper.threads, nothing = threads, Partitions({}, None)
    return map_epochs(mapper, epochs, nothing, nothing, SMALL_PAPER, slot)


@pytest.fixture(scope="module")
def one_by_one():
    return dict(mapped([1, 2, 3, 4, 5], 1, Slot()))


def assert_same(found, expected):
    for epoch, tables in found:
        for table, twin in zip(tables, expected[epoch], strict=True):
            pd.testing.assert_frame_equal(table, twin, check_exact=True)


def test_maps_do_not_depend_on_the_number_of_threads(one_by_one):
    found = list(mapped([1, 2, 3, 4, 5], 3, Slot()))
    assert [epoch for epoch, _ in found] == [1, 2, 3, 4, 5]
    assert_same(found, one_by_one)


def test_a_crash_resumes_from_before_the_first_missing_map(one_by_one, monkeypatch, caplog):
    monkeypatch.setattr(training, "train", partial(train, save_every=0))
    slot = Slot()
    list(islice(mapped([1, 2, 3, 4, 5], 2, slot), 3))
    with caplog.at_level("INFO", "pancancer_assets"):
        assert_same(list(mapped([4, 5], 2, slot)), one_by_one)
    assert "resuming after epoch 2" in caplog.text
