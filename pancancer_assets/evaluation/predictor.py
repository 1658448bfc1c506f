"""The one interface of every model, baseline and control, in both lines."""

import inspect
import pkgutil
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import chain, count
from types import ModuleType
from typing import Any, Literal, Protocol

import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.engine.catalogue import declared_in
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.split import Split
from pancancer_assets.report import wording

Role = Literal["main", "variant", "baseline", "control", "user"]


class Fitted(Protocol):
    """A fitted model."""

    def predict(self, data: Any, /) -> pd.DataFrame:
        """A row for each patient of a fold's data, with the value columns of the line's predictions table."""


@dataclass(frozen=True)
class Predictor:
    """`fit(training, ...)` is given a fold's training patients alone, and returns a `Fitted`.

    Its other parameters are filled in by name from what its step offers, such as `seed`. Like a step, it
    imports slow libraries inside its body. `title` is its name in figures and sentences. A `fixed` predictor
    ranks patients by a published rule, whatever it is trained on.
    """

    name: str
    role: Role
    title: str
    fit: Callable[..., Fitted]
    fixed: bool = False

    def fitted(self, training: Split, **offered: Any) -> Fitted:
        wanted = inspect.signature(self.fit, annotation_format=Format.FORWARDREF).parameters
        return self.fit(training, **{name: value for name, value in offered.items() if name in wanted})


def predictor(role: Role, title: str) -> Callable[[Callable[..., Fitted]], Predictor]:
    """Register a function as the predictor of its name."""

    def register(fit: Callable[..., Fitted]) -> Predictor:
        fit.__qualname__ += ".fit"  # Where it is now found, so that a worker is sent only its name.
        return Predictor(fit.__name__, role, title, fit)

    return register


def registered_in(package: ModuleType) -> list[Predictor]:
    """The predictors of every file in a folder."""
    files = pkgutil.iter_modules(package.__path__, f"{package.__name__}.")
    return declared_in([import_module(file.name) for file in files], Predictor)


def chosen(predictors: Sequence[Predictor], names: Sequence[str] | None, setting: str) -> list[Predictor]:
    """Those that a setting names, or all of them where it is null."""
    known = {each.name: each for each in predictors}
    if unknown := [name for name in names or () if name not in known]:
        raise InputError(f"{setting}: there is no {unknown[0]!r}. Use: {', '.join(known)}.")
    return [known[name] for name in dict.fromkeys(known if names is None else names)]


def with_names(predictors: Iterable[Predictor], covariates: Sequence[str]) -> list[Predictor]:
    """With the covariates spelled out in the titles that mention them."""
    return [replace(each, title=wording.naming(each.title, covariates)) for each in predictors]


def listed(predictors: Iterable[Predictor]) -> str:
    """Their names and titles, for a table's description."""
    return ", ".join(f"`{each.name}` ({each.title})" for each in predictors)


def free_name(name: str, taken: Collection[str]) -> str:
    """The user's name for a model or, where that is taken, `name (user)`, `name (user 2)` and so on."""
    suffixes = (f" (user {number})" for number in count(2))
    return next(name + suffix for suffix in chain(["", " (user)"], suffixes) if name + suffix not in taken)


def gathered(first: pd.DataFrame, *others: pd.DataFrame | None) -> pd.DataFrame:
    """Predictions tables as one."""
    return pd.concat([first, *(part for part in others if part is not None and len(part))], ignore_index=True)


def predict_held_out(predictors: Iterable[Predictor], data: Split, **offered: Any) -> pd.DataFrame:
    """Fit each predictor on a fold's training patients, and give the rows of a predictions table."""
    if not len(data.held_out):
        return pd.DataFrame()
    training = data.take(data.training)
    return predict_each(
        {each: each.fitted(training, **offered) for each in predictors}, data.take(data.held_out)
    )


def predict_each(models: Mapping[Predictor, Fitted], data: Split) -> pd.DataFrame:
    """No model is shown an outcome. A patient for whom a model has no value at all gets no row."""
    unseen, keys = data.without_outcomes(), data.patients[PATIENT_KEY].reset_index(drop=True)
    frames = [
        model.predict(unseen).dropna(how="all").join(keys).assign(model=each.name, role=each.role)
        for each, model in models.items()
    ]
    return pd.concat([frame for frame in frames if len(frame)] or frames, ignore_index=True)
