"""A study's time and disk, estimated from its sizes and settings before anything is trained.

Disk is counted from the shapes of the large tables. Time is a sum of the costly steps at typical rates for
two CPU cores.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from pancancer_assets.study.mortality import Mortality
from pancancer_assets.study.response import Response
from pancancer_assets.study.schema import Study

_FLOAT_BYTES = 4
_REPORT_BYTES = 2e7
_FIXED_SECONDS = 12
_DANN_STEP_SECONDS = 5e-3
_BDVAE_STEP_SECONDS = 2e-2
_FLOPS = 8e10
_MAP_SECONDS_PER_PATIENT = 3e-5
_TREE_SECONDS_PER_VALUE = 5e-7
_FOLD_SECONDS_PER_VALUE = 3e-7


@dataclass(frozen=True)
class Size:
    """One line's inputs. `memberships` counts each gene once for each of the `gene_sets` that has it."""

    patients: int
    genes: int
    cancer_types: int = 1
    gene_sets: int = 0
    memberships: int = 0


@dataclass(frozen=True)
class Cost:
    seconds: float
    disk: float

    def __add__(self, other: Cost) -> Cost:
        return Cost(self.seconds + other.seconds, self.disk + other.disk)

    def __str__(self) -> str:
        disk = f"{self.disk / 1e6:.0f} MB" if self.disk < 1e9 else f"{self.disk / 1e9:.1f} GB"
        return f"roughly {duration(self.seconds)} on two CPU cores, and {disk} of disk"


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(10, round(seconds, -1)):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:.0f} hours"


def estimate(study: Study, sizes: Mapping[str, Size]) -> Cost:
    cost = Cost(_FIXED_SECONDS * (bool(study.mortality) + bool(study.response)), _REPORT_BYTES)
    if study.mortality:
        cost += _mortality(study.mortality, sizes["mortality"])
    if study.response:
        cost += _response(study.response, sizes["response"])
    return cost


def _epoch_seconds(patients: float, parameters: float, batch_size: int, overhead: float) -> float:
    """A weight costs six operations for each patient, and about a hundred more in the optimizer's step."""
    return max(1, patients / batch_size) * (overhead + parameters * (6 * batch_size + 100) / _FLOPS)


def _mortality(line: Mortality, size: Size) -> Cost:
    genes = min(size.genes, line.inputs.max_genes or size.genes)
    features, head = line.network.features, line.network.head_units
    first_layer = line.network.stem.units if line.network.stem else features
    parameters, units = genes * first_layer + 2 * head * (features + head), features + 2 * head
    folds, mapped = line.folds + 1, len(line.map_folds)
    trainings = (folds + line.leave_type_out * size.cancer_types) * (1 + (line.select_epoch != "last"))
    trainings += line.folds * len(line.controls) + mapped * len(line.lambda_sweep)
    maps = mapped * len(line.snapshot_epochs) * 6
    kept = len(line.kept_epochs)
    epoch = _epoch_seconds(0.8 * size.patients, parameters, line.training.batch_size, _DANN_STEP_SECONDS)
    seconds = (
        trainings * line.epochs * epoch
        + (maps + 3 * folds) * size.patients * _MAP_SECONDS_PER_PATIENT
        + (mapped * (len(line.snapshot_epochs) + kept) + folds)
        * size.patients
        * units
        * _TREE_SECONDS_PER_VALUE
        + folds * size.patients * genes * _FOLD_SECONDS_PER_VALUE
    )
    values = (
        size.patients * size.genes
        + folds * kept * (parameters + size.patients * units)
        + mapped * kept * size.patients * units
        + maps * size.patients * 4
        + 2 * folds * min(line.attributed_patients, size.patients / line.folds) * genes
    )
    return Cost(seconds, values * _FLOAT_BYTES)


def _response(line: Response, size: Size) -> Cost:
    features = min(2 * size.genes, line.features.limit)  # Expression, and variant scores.
    encoders = (size.gene_sets + 2) * (1 + line.masks.mutation_twins)
    latents = min(line.masks.latents, encoders * (line.masks.max_latents or features), features)
    encoder = (features + size.memberships * features / size.genes) * line.network.encoder_width
    parameters = encoder + (line.network.decoder_width or (latents + features) / 2) * (latents + features)
    folds = line.folds + 1 + len(line.cohorts) * (len(line.cohorts) > 1)
    trainings = folds * (1 + len(line.controls) + line.search_trials)
    epoch = _epoch_seconds(0.7 * size.patients, parameters, line.training.batch_size, _BDVAE_STEP_SECONDS)
    per_patient = latents * _TREE_SECONDS_PER_VALUE + features * _FOLD_SECONDS_PER_VALUE
    seconds = trainings * line.epochs * epoch + folds * size.patients * per_patient
    snapshots = folds * len(line.snapshot_epochs) * (encoder + size.patients * latents)
    values = size.patients * (size.genes + folds * features) + snapshots
    return Cost(seconds, values * _FLOAT_BYTES)
