"""The final model with all that it needs to score new patients, as one safetensors blob."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from pancancer_assets.errors import InputError
from pancancer_assets.methods.networks.weights import pack, unpack
from pancancer_assets.mortality.baselines.linear import fit_ridge
from pancancer_assets.mortality.clinical import ClinicalModel, fit_clinical
from pancancer_assets.mortality.fold import Fold
from pancancer_assets.mortality.hazards import Hazards, fit_hazards
from pancancer_assets.mortality.model.network import Dann
from pancancer_assets.mortality.model.predictions import MAIN, Choice
from pancancer_assets.mortality.scaling import POOLED, Scaler, groups_of
from pancancer_assets.study.mortality import Endpoint

FORMAT = 1
LEAST_GROUP = 10
"""The fewest patients that a mean may stand for: one of fewer is unreliable, and close to their own data."""


@dataclass(frozen=True)
class SavedModel:
    """`hazards` has an entry for the network and for each baseline that a validation shows beside it."""

    genes: list[str]
    scaler: Scaler
    network: Dann
    is_logit: bool
    endpoint: Endpoint
    clinical: ClinicalModel
    ridge: np.ndarray
    hazards: dict[str, Hazards]

    @classmethod
    def fitted(cls, fold: Fold, scaler: Scaler, network: Dann, choice: Choice, is_logit: bool) -> Self:
        rows, outcome = fold.training, fold.outcome[fold.training]
        clinical, ridge = fit_clinical(fold.patients, fold.outcome, rows), fit_ridge(fold)
        outputs = {
            "cancer_type": np.zeros(len(fold.x)),
            "clinical": clinical.risk(fold.patients),
            "residualized": (fold.x @ ridge).astype(float),
        }
        hazards = {MAIN: choice.hazards(fold, network.risk(fold.x))}
        hazards |= {name: fit_hazards(output[rows], outcome) for name, output in outputs.items()}

        types = [name for name, members in outcome.by_type().items() if len(members) >= LEAST_GROUP]
        groups = groups_of(fold.patients.iloc[rows], scaler.within_type)
        large = dict.fromkeys(
            [*(group for group, members in groups.items() if len(members) >= LEAST_GROUP), POOLED]
        )
        return cls(
            fold.genes.tolist(),
            replace(scaler, centres={group: scaler.centres[group] for group in large}),
            network,
            is_logit,
            fold.endpoint,
            replace(clinical, centres={name: clinical.centres[name] for name in types}),
            ridge,
            {name: each.only(types) for name, each in hazards.items()},
        )

    def to_bytes(self) -> bytes:
        blobs = {"scaler": self.scaler.to_bytes(), "network": self.network.to_bytes()}
        about = {
            "format": FORMAT,
            "genes": self.genes,
            "is_logit": self.is_logit,
            "endpoint": self.endpoint,
            "clinical": asdict(self.clinical),
            "hazards": {name: asdict(each) for name, each in self.hazards.items()},
        }
        return pack(
            {"ridge": self.ridge} | {name: np.frombuffer(blob, np.uint8) for name, blob in blobs.items()},
            about,
        )

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        tensors, about = unpack(blob)
        if about["format"] != FORMAT:
            raise InputError("the mortality model was saved by another version. Run its study again.")
        return cls(
            about["genes"],
            Scaler.from_bytes(tensors["scaler"].numpy().tobytes()),
            Dann.from_bytes(tensors["network"].numpy().tobytes()),
            about["is_logit"],
            about["endpoint"],
            ClinicalModel(**about["clinical"]),
            tensors["ridge"].numpy(),
            {name: Hazards(**each) for name, each in about["hazards"].items()},
        )
