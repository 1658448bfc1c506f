"""All that a study can have: steps, views and figures."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from graphlib import TopologicalSorter
from importlib import import_module
from types import ModuleType
from typing import Self

import pandas as pd

from pancancer_assets.engine.step import Read, Setting, Step
from pancancer_assets.engine.versions import Definition
from pancancer_assets.lake.database import query_partitions, tables_in
from pancancer_assets.lake.declare import Table, View, blob, text
from pancancer_assets.lake.partitions import Partitions
from pancancer_assets.report.figure import FigureSpec, Sections
from pancancer_assets.study.question import survival_name
from pancancer_assets.study.schema import Study

_FIGURE_COLUMNS = [
    text("title", "What it shows."),
    text("caption", "How to read it."),
    text("sql", "The queries that give its data."),
    text("svg", "The figure as vector art."),
    blob("png", "The figure as pixels."),
]


@dataclass(frozen=True)
class Catalogue:
    """`steps` has each step after those that it reads."""

    steps: Sequence[Step]
    views: Sequence[View] = ()
    sections: Sections = field(default_factory=dict)

    @classmethod
    def of(
        cls, package: str, shared: Iterable[str], sections: Mapping[str, Mapping[str, Sequence[str]]]
    ) -> Self:
        """From the subjects' packages: those without figures, and those in each section of each line."""
        drawn = [
            (line, title, f"{package}.{line}.{name}")
            for line, titles in sections.items()
            for title, names in titles.items()
            for name in names
        ]
        subjects = [*(f"{package}.{name}" for name in shared), *(name for *_, name in drawn)]
        modules = [import_module(f"{name}.assets") for name in subjects]
        steps = declared_in(modules, Step)
        tables = [table.name for step in steps for table in step.tables]
        figures: Sections = {}
        for line, title, name in drawn:
            specs = import_module(f"{name}.figures").FIGURES
            figures.setdefault(line, {}).setdefault(title, []).extend(specs)
            steps += [_figure_step(spec, f"{name}.drawing", line, tables) for spec in specs]
        return cls(_in_order(steps), declared_in(modules, View), figures)

    @property
    def tables(self) -> list[str]:
        return [table.name for step in self.steps for table in step.tables]


def declared_in[Declared](modules: Iterable[ModuleType], kind: type[Declared]) -> list[Declared]:
    """The values of one kind that these modules name, alone or in a list."""
    values = [value for module in modules for value in vars(module).values()]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    return list(dict.fromkeys(item for item in flat if isinstance(item, kind)))


def _in_order(steps: Sequence[Step]) -> list[Step]:
    makers: dict[str, Step] = {}
    for step in steps:
        for table in step.tables:
            if makers.setdefault(table.name, step) is not step:
                raise ValueError(f"Two steps make {table.name}")
    if unknown := {(step.name, name) for step in steps for name in step.upstream if name not in makers}:
        raise ValueError(f"Steps read tables that no step makes: {sorted(unknown)}")
    return list(
        TopologicalSorter({step: [makers[n] for n in step.upstream] for step in steps}).static_order()
    )


def _figure_step(spec: FigureSpec, module: str, line: str, tables: Sequence[str]) -> Step:
    """It reads the tables that the figure's SQL names."""
    description = f"{spec.title} ({spec.paper})." if spec.paper else f"{spec.title}."
    table = Table(f"figure_{spec.name}", description, [text("name", "The figure's name.")], _FIGURE_COLUMNS)
    return Step(
        table.name,
        partial(_draw, module),
        [table],
        f"{line}_figures",
        description=spec.caption,
        reads=dict.fromkeys(sorted(tables_in(spec.sql, tables)), Read(lazy=True)),
        settings={
            "spec": Setting(lambda study: _worded(spec, line, study)),
            "simulated": Setting("simulated"),
        },
        code=[Definition.of(_draw), Definition.of(FigureSpec), Definition(module, spec.drawing)],
    )


def _worded(spec: FigureSpec, line: str, study: Study) -> FigureSpec:
    return (
        spec.about(survival_name(study.mortality.endpoint))
        if line == "mortality" and study.mortality
        else spec
    )


def _draw(module: str, spec: FigureSpec, simulated: bool, **tables: Partitions) -> pd.DataFrame:
    from pancancer_assets.report.render import render

    with query_partitions(tables) as connection:
        picture = render(spec, getattr(import_module(module), spec.drawing), connection, simulated)
    row = {"name": spec.name, "title": spec.title, "caption": spec.caption, "sql": spec.sql}
    return pd.DataFrame([row | {"svg": picture.svg, "png": picture.png}])
