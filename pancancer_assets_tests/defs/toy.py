"""A tiny graph that has every kind of step, for testing the machinery without any science."""

from pathlib import Path
from typing import Annotated

import pandas as pd

from pancancer_assets.engine.step import Assembled, Grid, Seed, Setting, step
from pancancer_assets.errors import InputError
from pancancer_assets.lake.declare import EPOCH, FOLD, Table, number, text
from pancancer_assets.lake.partitions import Partitions, ResumeSlot

VALUE = number("value", "A number.")
FOLDS = Grid(lambda study: [str(fold) for fold in range(study.mortality.folds)])
EPOCHS = Grid(FOLDS.folds, lambda study: [1, 2, 10])
trained_epochs = []
crash_at = []


@step(Table("sheet", "The input.", [text("id", "An id.")], [VALUE]), group="inputs")
def sheet(path: Annotated[Path, Setting("genes")]):
    frame = pd.read_csv(path, dtype={"id": str})
    if "value" not in frame:
        raise InputError(f"{path} has no value column")
    return frame[["id", "value"]]


@step(Table("weights", "Trained.", [FOLD, EPOCH], [VALUE]), group="training", over=EPOCHS)
def weights(sheet: pd.DataFrame, seed: Seed, fold: str, epochs: list[int], resume: ResumeSlot):
    done = int(resume.load() or 0)
    for epoch in range(done + 1 if done < epochs[0] else 1, epochs[-1] + 1):
        if epoch in crash_at:
            raise RuntimeError("crashed")
        trained_epochs.append((fold, epoch))
        if epoch in epochs:
            yield epoch, pd.DataFrame({"value": [sheet["value"].sum() * epoch + int(fold) + seed]})
        resume.save(b"%d" % epoch)


@step(Table("best", "Chosen.", [FOLD], [VALUE]), group="training", over=FOLDS)
def best(weights: Partitions):
    return weights.read(epoch=weights.epochs[-1], columns=["value"])


def summed(table):
    return table["value"].sum()


def scaled(value, share):
    return value * share


SHARE_OF_SUM = Assembled(scaled, Assembled(summed, best.tables[0]), Setting("mortality.validation_share"))


@step(Table("total", "Summed.", [], [VALUE]), group="scores")
def total(value: Annotated[float, SHARE_OF_SUM]):
    return pd.DataFrame({"value": [value]})


STEPS = [sheet, weights, best, total]
