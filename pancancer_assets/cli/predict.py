"""`pancancer predict`."""

import codecs
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
import yaml

from pancancer_assets.cli.options import (
    DEFAULT_LAKE,
    CancerType,
    CohortKeys,
    Lake,
    Mutations,
    Overrides,
    Unit,
)
from pancancer_assets.errors import InputError
from pancancer_assets.lake import MODEL_FILE
from pancancer_assets.study.yaml_text import parse_yaml

if TYPE_CHECKING:
    import pandas as pd

    from pancancer_assets.engine.build import Build
    from pancancer_assets.evaluation.model_file import ModelFile

_HEADLINE = "subset == 'all' and metric in ('within_type_c', 'auc')"
_SCORES_HEADER = re.compile(rb"sample_id,patient_id,cancer_type,\w[\w,]*,note,trained_by")
_VALIDATION_HEADER = re.compile(rb"line,model,role,scheme,subset,metric,[\w,]*,trained_by")
_FROM_RESAVING = codecs.BOM_UTF8 + b'"\r\n'


def predict(
    study: Annotated[
        Path, typer.Argument(metavar="STUDY", help=f"A study that has run, or its {MODEL_FILE}.")
    ],
    expression: Annotated[Path, typer.Option(help="The new samples' matrix.")],
    unit: Unit,
    out: Annotated[Path, typer.Option(metavar="F.csv", help="Where to write the scores.")],
    clinical: Annotated[
        Path | None, typer.Option(help="Cancer types, and any outcomes to validate on.")
    ] = None,
    mutations: Mutations = None,
    cancer_type: CancerType = None,
    time_unit: Annotated[str | None, typer.Option(help="days, weeks, months or years.")] = None,
    response_rate: Annotated[
        float | None,
        typer.Option(help="The share of such patients who respond, if not that of the training patients."),
    ] = None,
    read: CohortKeys = None,
    lake: Lake = DEFAULT_LAKE,
    overrides: Overrides = None,
) -> None:
    """Score new samples. Given outcomes, also validate the models on them, beside the baselines."""
    from pancancer_assets.api.model import Model
    from pancancer_assets.cli.tables import print_rows

    given = {"clinical": clinical, "mutations": mutations, "cancer_type": cancer_type, "time_unit": time_unit}
    keys = read_keys(read or []) | {key: value for key, value in given.items() if value}
    is_csv = out.suffix.lower() == ".csv"
    validation_file = out.parent / f"{out.stem if is_csv else out.name}_validation.csv"
    if not is_csv and not out.is_file():  # `mktemp` makes an empty file, under any name.
        raise InputError(f"--out {out}: the scores are written as CSV, so give a name that ends in .csv.")
    inputs = {Path(path).resolve() for path in (expression, *keys.values()) if isinstance(path, str | Path)}
    if inputs & {out.resolve(), validation_file.resolve()}:
        raise InputError(f"--out {out} would overwrite an input. Choose another name.")
    _refuse_to_overwrite(out, _SCORES_HEADER)

    file = model_file(study, lake, overrides or [])
    try:
        prediction = Model(file).predict(expression, unit, response_rate=response_rate, **keys)
    except InputError as error:
        raise with_read_advice(error) from None
    if prediction.validation is not None:
        _refuse_to_overwrite(validation_file, _VALIDATION_HEADER)
    print(f"Models of {file.about.label}. For research use only.", *prediction.notes, sep="\n")
    _write(prediction.scores, out)
    if prediction.validation is not None:
        shown = ["line", "scheme", "model", "role", "metric", "value", "ci_low", "ci_high", "n", "reason"]
        print_rows(shown, prediction.validation.query(_HEADLINE)[shown].to_numpy(na_value=None).tolist())
        _write(prediction.validation, validation_file)
    elif _has_header(validation_file, _VALIDATION_HEADER):
        validation_file.unlink()
        print(f"Removed {validation_file}, which belonged to the earlier scores.")


def read_keys(settings: list[str]) -> dict[str, Any]:
    try:
        return {key: parse_yaml(value) for key, value in (text.split("=", 1) for text in settings)}
    except ValueError, yaml.YAMLError:
        raise InputError("--read takes KEY=VALUE with the value in YAML, as in 'where={arm: A}'.") from None


def with_read_advice(error: InputError) -> InputError:
    """A reader's remedy names a key of the study file, which this command takes as --read."""
    from pancancer_assets.study.cohort import CohortFiles

    names_a_key = any(f"`{key}" in str(error) for key in CohortFiles.model_fields.keys() - {"unit"})
    return InputError(f"{error}{' Here, give a key as --read KEY=VALUE.' * names_a_key}")


def model_file(path: Path, lake: str, overrides: list[str]) -> ModelFile:
    """The saved models in a file of their own, or those of a study."""
    from pancancer_assets.evaluation.model_file import ModelFile

    is_file = path.suffix == Path(MODEL_FILE).suffix
    if overrides and is_file:
        raise InputError(f"--set cannot change the saved models in {path}. Give the study file as STUDY.")
    return ModelFile.read(path if is_file else _from_lake(path, lake, overrides))


def _from_lake(path: Path, lake: str, overrides: list[str]) -> bytes:
    """The models that the study file describes now."""
    from pancancer_assets.catalogue import CATALOGUE
    from pancancer_assets.engine.build import Build
    from pancancer_assets.study.load import load_study

    build = Build(load_study(path, overrides), lake, CATALOGUE)
    try:
        read = _table_reader(build, path)
    except InputError as error:
        exported = build.store.url_of(MODEL_FILE)
        remedy = f" To use the last run's models, give {exported} as STUDY." * build.store.fs.exists(exported)
        raise InputError(f"{error}{remedy}") from None
    return read("saved_model")["content"].item()


def _table_reader(build: Build, path: Path) -> Callable[[str], Any]:
    """Reads the study's fresh tables or, after an upgrade, those that the earlier release published."""
    from pancancer_assets.engine.upgrades import edits_since_publishing, is_upgraded, published_table

    graph, edits = build.graph, []
    if all(build.is_fresh(graph.makers[table]) for table in graph.upstream(graph.makers["saved_model"])):
        return build.read
    stored = is_upgraded(build) and published_table(build, "saved_model") is not None
    if stored and not (edits := edits_since_publishing(build)):
        print("These are the stored models, which an earlier release of pancancer trained.")
        return partial(published_table, build)
    raise InputError(
        f"{path}: {build.store.url} has no models for the study as it is now"
        + f" ({', '.join(edits[:3])} changed)" * bool(edits)
        + ". Use `pancancer run` first, with the same --lake and --set."
    )


def _has_header(path: Path, header: re.Pattern[bytes]) -> bool:
    try:
        with path.open("rb") as file:
            return bool(header.fullmatch(file.readline(4096).translate(None, _FROM_RESAVING)))
    except OSError:
        return False


def _refuse_to_overwrite(path: Path, header: re.Pattern[bytes]) -> None:
    if path.is_file() and path.stat().st_size and not _has_header(path, header):
        raise InputError(f"{path} exists, and `predict` did not write it. Move it, or choose another --out.")


def _write(table: pd.DataFrame, path: Path) -> None:
    from pancancer_assets.api.sheets import to_csv

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_csv(table).encode())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Choose another --out.") from None
    print(f"Wrote {path}")
