"""Optuna's search for training settings, on a fold's inner split."""

from dataclasses import replace

import optuna
import pandas as pd

from pancancer_assets.errors import InputError
from pancancer_assets.response.fold import FoldData
from pancancer_assets.response.network.training import SEARCHED, Recipe

_SPAN = 10


def search(recipe: Recipe, data: FoldData, masks: pd.DataFrame, epochs: int, trials: int) -> pd.DataFrame:
    """The rows of `bdvae_search`. Each setting that is not 0 ranges tenfold either way from the study's."""
    if not len(data.part("validation")):
        raise InputError(
            "response.search_trials: a fold has too few patients for an inner split. Set it to 0."
        )
    start = {name: value for name in SEARCHED if (value := getattr(recipe.settings, name))}
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=recipe.seed, n_startup_trials=5))
    study.enqueue_trial(start)
    rows = []
    for number in range(trials):
        trial = study.ask()
        tried = {
            name: trial.suggest_float(name, at / _SPAN, at * _SPAN, log=True) for name, at in start.items()
        }
        varied = replace(recipe, settings=recipe.settings.model_copy(update=tried))
        checkpoint = varied.fit(data, masks, epochs, f"BDVAE, trial {number}")
        last = checkpoint.history[-1]
        # Unweighted, or a trial could win by lowering a weight.
        loss = last["validation reconstruction"] + (
            last["validation response"] if checkpoint.saw_labels else 0
        )
        study.tell(trial, loss)
        rows.append({"trial": number, **dict.fromkeys(SEARCHED, 0.0), **tried, "validation_loss": loss})
    return pd.DataFrame(rows)
