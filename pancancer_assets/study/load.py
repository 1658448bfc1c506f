"""Read a study file, with its preset and any overrides."""

import difflib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from pancancer_assets.errors import InputError
from pancancer_assets.study.base import Name
from pancancer_assets.study.schema import PRESETS, Study
from pancancer_assets.study.yaml_text import TooLarge, parse_yaml

MAX_BYTES = 1_000_000


def load_study(path: str | Path, overrides: Sequence[str] = ()) -> Study:
    """The study that a file describes. Each override is `dotted.key=value`, with the value in YAML."""
    path = Path(path)
    document = _document(path, overrides)
    for line, preset in PRESETS.get(str(document.get("preset")), {}).items():
        if isinstance(document.get(line), dict):
            document[line] = _merged(preset, document[line])
    try:
        study = Study.model_validate(document, context={"folder": path.absolute().parent})
    except ValidationError as error:
        raise InputError(
            "\n".join(f"{path}: {explain(detail, Study)}" for detail in error.errors()[:8])
        ) from None
    study._file = located(path)
    return study


def located(path: Path) -> Path:
    """What tells one study file from another. A link counts as itself, since its inputs are beside it."""
    return path.absolute().parent.resolve() / path.name


def study_name(path: Path, overrides: Sequence[str] = ()) -> str:
    """Only the name, so that the last good results can be read while the file has a mistake in it."""
    try:
        return TypeAdapter(Name).validate_python(str(_document(path, overrides)["name"]))
    except ValidationError:
        return load_study(path, overrides).name
    except InputError:
        written = re.search(rb"^name: *(\w[\w.-]*)\s*$", _head(path), re.M)
        if written is None or overrides:
            raise
        return written[1].decode()


def _head(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= MAX_BYTES else b""


def _document(path: Path, overrides: Sequence[str]) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: too large for a study file. Give the YAML file, not the data.")
        with path.open("rb") as stream:
            document = parse_yaml(stream)
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give its study file, as in {path / 'study.yaml'}.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. `pancancer init` writes a study file.") from None
    except TooLarge as error:
        raise InputError(f"{path}: too large for a study file: {error}\nKeep only settings in it.") from None
    except yaml.YAMLError as error:
        raise InputError(
            f"{path}: not valid YAML: {error}\n"
            "Line up the keys of a section with spaces, and put a name that has punctuation in quotes."
        ) from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected `key: value` lines. `pancancer init` writes a study file.")
    document.setdefault("name", path.stem)
    for override in overrides:
        _apply(override, document)
    return document


def _merged(base: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merged(base[key], value)
        for key, value in over.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | over | nested


def _apply(override: str, document: dict[str, Any]) -> None:
    dotted, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: write it as KEY=VALUE, as in mortality.folds=3")
    *parents, last = dotted.strip().split(".")
    section: Any = document
    try:
        for key in parents:
            section = section[int(key)] if isinstance(section, list) else section.setdefault(key, {})
        section[int(last) if isinstance(section, list) else last] = parse_yaml(text)
    except TooLarge as error:
        raise InputError(f"--set {dotted}: the value is too large: {error.problem}.") from None
    except yaml.YAMLError:
        raise InputError(f"--set {override}: the value is not valid YAML. Put it in quotes.") from None
    except AttributeError, IndexError, TypeError, ValueError:
        raise InputError(f"--set {override}: the study has no section {'.'.join(parents)}") from None


def sections_in(annotation: Any) -> Iterator[type[BaseModel]]:
    """The settings classes that a field's type mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def explain(detail: ErrorDetails, section: type[BaseModel]) -> str:
    """A mistake in a section's keys, with its remedy."""
    place = ".".join(str(key) for key in detail["loc"])
    if detail["type"] == "missing":
        return f"{place} is missing: add it"
    if detail["type"] != "extra_forbidden":
        return f"{place or 'study'}: {detail['msg'].removeprefix('Value error, ')}"
    for key in detail["loc"][:-1]:
        if field := section.model_fields.get(str(key)):
            section = next(sections_in(field.annotation), section)
    known = list(section.model_fields)
    close = difflib.get_close_matches(str(detail["loc"][-1]).lower(), known, n=1)
    return f"unknown key {place}. " + (f"Did you mean {close[0]}?" if close else f"Use: {', '.join(known)}")
