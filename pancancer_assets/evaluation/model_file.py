"""The portable model file: a zip archive of JSON, Parquet and safetensors, so opening it runs no code."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pandas as pd
from pydantic import BaseModel

from pancancer_assets.errors import InputError
from pancancer_assets.study.question import USUAL, Question, endpoint_title

FORMAT_VERSION = 2
_ABOUT, _GENES = "model.json", "gene_index.parquet"


class Evidence(BaseModel):
    """A main model's headline score on the study's held-out patients. None where it had no estimate."""

    metric: str
    value: float | None = None
    ci_low: float | None = None
    ci_high: float | None = None

    @classmethod
    def of(cls, metric: str, row: pd.DataFrame) -> Self:
        """From its row of a scores table, if it has one."""
        return cls(metric=metric, **row[["value", "ci_low", "ci_high"]].astype(float).max().dropna())


class About(BaseModel):
    """Where the models came from. `scales` lists each line's harmonized units, as in its `units` table.

    `unfitted` says why a line of the study has no model. Format 1 had neither that nor `evidence`.
    `questions` has each line's endpoint and covariates.
    """

    study: str
    simulated: bool
    seed: int
    responders: list[str]
    scales: dict[str, list[str]]
    evidence: dict[str, Evidence] = {}
    unfitted: dict[str, str] = {}
    questions: dict[str, Question] = {}

    def outcome(self, line: str) -> str:
        """What to say before each score of a model of another outcome than the usual. Otherwise empty."""
        question = self.questions.get(line, USUAL)
        name = question.benefit or endpoint_title(question.endpoint)
        return "" if name == "OS" else f"The model predicts {name}. "

    def doubt(self, line: str) -> str:
        """What to say before each score of a model that was not shown to beat chance. Otherwise empty."""
        if (found := self.evidence.get(line)) is None:
            why = "this older file does not record its held-out score"
        elif found.ci_low is None:
            why = "its study was too small for a verdict"
        elif found.ci_low <= 0.5:
            why = f"held-out {found.metric} {found.value:.2f}, {found.ci_low:.2f} to {found.ci_high:.2f}"
        else:
            return ""
        return f"The model was not shown to beat chance ({why}). "

    @property
    def label(self) -> str:
        return self.study + (" (simulated data)" if self.simulated else "")


@dataclass(frozen=True)
class ModelFile:
    """`lines` holds each line's saved model, by the line's name."""

    about: About
    gene_index: pd.DataFrame
    lines: Mapping[str, bytes]

    def to_bytes(self) -> bytes:
        """Equal models give equal bytes."""
        members = {
            _ABOUT: json.dumps({"format_version": FORMAT_VERSION, **self.about.model_dump()}, indent=1),
            _GENES: self.gene_index.to_parquet(index=False),
            **{f"{line}.safetensors": model for line, model in self.lines.items()},
        }
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, member in members.items():
                archive.writestr(zipfile.ZipInfo(name), member)
        return content.getvalue()

    @classmethod
    def read(cls, source: Path | bytes) -> Self:
        place = source if isinstance(source, Path) else "The saved model"
        try:
            with zipfile.ZipFile(source if isinstance(source, Path) else io.BytesIO(source)) as archive:
                fields = json.loads(archive.read(_ABOUT))
                if (version := fields["format_version"]) not in (1, FORMAT_VERSION):
                    raise InputError(
                        f"{place} has model format {version}, and this release reads up to {FORMAT_VERSION}. "
                        "Use the release of pancancer that wrote it, or run the study again."
                    )
                about = About.model_validate(fields)
                lines = {line: archive.read(f"{line}.safetensors") for line in about.scales}
                return cls(about, pd.read_parquet(io.BytesIO(archive.read(_GENES))), lines)
        except OSError as error:
            raise InputError(f"{place}: {error.strerror or error}.") from None
        except zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError:
            raise InputError(
                f"{place}: not a whole pancancer model file. Copy it again from the study's results."
            ) from None
