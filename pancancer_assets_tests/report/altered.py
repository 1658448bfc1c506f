"""The small study's results with some tables changed, to try odd inputs without training again."""

import io
from importlib import import_module

import numpy as np
from matplotlib.image import imread

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.lake.database import quoted
from pancancer_assets.report import render as rendering

FIGURES = [spec for sections in CATALOGUE.sections.values() for specs in sections.values() for spec in specs]
DRAWINGS = {step.name.removeprefix("figure_"): step.code[-1] for step in CATALOGUE.steps}


def render(spec, results, simulated=False):
    module, name = DRAWINGS[spec.name]
    return rendering.render(spec, getattr(import_module(module), name), results, simulated)


HOSTILE = "=</script><b id=x>$\\a$'\"&\x01../{{7*7}}<!--"
NAMES = {"cohort", "patient_id", "cancer_type", "gene", "gene_set", "pathway", "latent", "feature", "cancer"}


def alter(connection, change):
    """Put `change(table, columns)`, the tail of a `SELECT * ...`, in front of each table. None drops it."""
    tables = [name for (name,) in connection.execute("SHOW TABLES").fetchall()]
    for table in tables:
        columns = {row[0]: row[1] for row in connection.execute(f"DESCRIBE {table}").fetchall()}
        query = change(table, columns)
        if query is not None:
            connection.execute(f"CREATE VIEW memory.{table} AS SELECT * {query}")
    connection.execute("USE memory")


def unchanged(table):
    return f"FROM results.{table}"


def replacing(table, expressions):
    listed = ", ".join(f'{expression} AS "{column}"' for column, expression in expressions.items())
    return f"REPLACE ({listed}) {unchanged(table)}" if listed else unchanged(table)


def with_hostile_names(table, columns):
    names = {name: f"{quoted(HOSTILE)} || {name}" for name in NAMES & columns.keys()}
    if "subset" in columns:
        names["subset"] = f"if(subset = 'all', subset, {quoted(HOSTILE)} || subset)"
    if table.endswith("_exclusions"):
        names["reason"] = f"{quoted(HOSTILE)} || reason"
    return replacing(table, names)


def touches_the_edge(png):
    """A label that is cut off leaves ink on the outermost pixels."""
    pixels = imread(io.BytesIO(png))[..., :3]
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]).min() < 0.95
