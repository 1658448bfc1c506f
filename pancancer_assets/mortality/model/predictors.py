"""The network, its variant and its controls, as predictors."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pancancer_assets.evaluation.predictor import Fitted, Predictor, predictor
from pancancer_assets.evaluation.split import OUTCOMES
from pancancer_assets.methods.resampling import permutations
from pancancer_assets.study.mortality import Recipe

if TYPE_CHECKING:
    from pancancer_assets.mortality.fold import Fold
    from pancancer_assets.mortality.model.network import Dann
    from pancancer_assets.mortality.model.selection import Choice


@predictor("main", "DANN")
def dann(training: Fold, network: Dann, choice: Choice, loss: str) -> Fitted:
    """The network, which is already trained."""
    from pancancer_assets.mortality.hazards import RiskModel

    hazards = choice.hazards(network.hazard(training), training.outcome)
    return RiskModel(network.hazard, hazards, loss == "vital_status", network.spread)


@predictor("variant", "DANN with the covariates")
def dann_clinical(training: Fold, network: Dann) -> Fitted:
    """The real clinical risk replaces the network's estimate of it."""
    from pancancer_assets.mortality.clinical import fit_clinical
    from pancancer_assets.mortality.hazards import RiskModel

    clinical = fit_clinical(training.patients, training.outcome, training.training)
    return RiskModel.of(
        training,
        lambda data: network.read(data)["parts"][:, 0] * network.spread(data) + clinical.risk(data.patients),
    )


@predictor("control", "DANN with lambda 0")
def lambda_0(training: Fold, network: Dann, recipe: Recipe, choice: Choice, seed: int) -> Fitted:
    """The network without its adversary."""
    return _retrained(training, network, recipe.with_adversary(0.0), choice, seed)


@predictor("control", "permuted labels")
def permuted_labels(training: Fold, network: Dann, recipe: Recipe, choice: Choice, seed: int) -> Fitted:
    """The network, trained on shuffled outcomes."""
    return _retrained(with_permuted_labels(training, seed), network, recipe, choice, seed)


def with_permuted_labels(training: Fold, seed: int) -> Fold:
    """Patients swap all that the network is taught, age and stage too, within their type."""
    patients = training.patients
    (order,) = permutations(len(patients), 1, seed, training.outcome.types)
    labels = patients[patients.columns.intersection([*OUTCOMES, "age", "sex", "stage"])].iloc[order]
    return replace(training, patients=patients.assign(**labels.reset_index(drop=True)))


def _retrained(training: Fold, network: Dann, recipe: Recipe, choice: Choice, seed: int) -> Fitted:
    """A control is trained for as many epochs as the main model."""
    from pancancer_assets.mortality.model.training import trained

    control = trained(training, recipe, seed, choice.epoch, label="DANN, control", like=network)
    return dann.fit(training, control, choice, recipe.training.loss)


CONTROLS = [lambda_0, permuted_labels]


def network_predictors(loss: str) -> list[Predictor]:
    """A network of vital status has no clinical part to replace."""
    return [dann] if loss == "vital_status" else [dann, dann_clinical]
