"""One fold's whole chain in memory, for tests that change its inputs."""

from types import SimpleNamespace

from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.cohorts.cohort import Cohort
from pancancer_assets.engine.build import Build
from pancancer_assets.evaluation.predictor import predict_held_out
from pancancer_assets.lake.partitions import Cell
from pancancer_assets.response.clusters.linkage import cluster_fold
from pancancer_assets.response.features.masks import build_masks
from pancancer_assets.response.features.preprocessing import prepare_fold
from pancancer_assets.response.features.profiles import Profiles
from pancancer_assets.response.fold import FoldData, FoldLatents
from pancancer_assets.response.latents.associations import associate
from pancancer_assets.response.model.classifiers import Classifiers, fit_classifiers
from pancancer_assets.response.model.predictors import CONTROLS, network_predictors
from pancancer_assets.response.network.training import Recipe
from pancancer_assets.response.predictors import BASELINES
from pancancer_assets.study.load import load_study


def profiles_of(build):
    names = ["patients", "genes", "expression", "mutation_features", "variant_scores"]
    tables = [build.read(f"response_{name}") for name in names]
    return Profiles(Cohort.from_tables(*tables[:3]), *tables[3:])


def data_of(build, fold):
    return FoldData.from_tables(build.read("response_inputs", fold), build.read("response_features", fold))


def fit_fold(profiles, folds, gene_sets, line, seed=0):
    preprocessing, inputs = prepare_fold(profiles, folds, line.features)
    data = FoldData.from_tables(inputs, preprocessing.features)
    masks, _ = build_masks(data, gene_sets, line.masks)
    recipe = Recipe(line.network, line.training, seed)
    checkpoint = recipe.fit(data, masks, line.epochs)
    fitted, shrinkage = fit_classifiers(data, checkpoint, line.prior, line.boosting, seed)
    latents = FoldLatents(data.patients, data.split, checkpoint.latents(data.inputs))
    associations = associate(latents, masks)
    clusters, _ = cluster_fold(latents, associations, line.clusters, seed)
    offered = {
        "checkpoint": checkpoint,
        "classifiers": Classifiers.from_table(fitted),
        "masks": masks,
        "recipe": recipe,
    }
    offered |= {"main": line.main_model, "prior": line.prior, "boosting": line.boosting, "seed": seed}
    predictions = predict_held_out(
        [*network_predictors(line.main_model), *BASELINES, *CONTROLS], data, **offered
    )
    objects = {
        "preprocessing": preprocessing.to_bytes(),
        "masks": masks.to_json(),
        "checkpoint": checkpoint.to_bytes(),
        "classifiers": fitted["classifiers"].iloc[0],
        "shrinkage": shrinkage.to_json(),
        "associations": associations.to_json(),
        "clusters": clusters.iloc[data.training][["cluster", "leaf"]].to_json(),
    }
    return SimpleNamespace(objects=objects, predictions=predictions, clusters=clusters)


def built(study_file, lake, *overrides):
    """A build in which every table of the response line has been made."""
    build = Build(load_study(study_file, overrides), lake, CATALOGUE)
    for table, step in build.graph.makers.items():
        if step.group.startswith("response") and not step.name.startswith("figure"):
            build.ensure(step, build.graph.cells_of(table, Cell()))
    return build


def headline(build, metric="auc"):
    """Each model's row of `response_scores` in the headline scheme."""
    scores = build.read("response_scores")
    wanted = (scores["subset_kind"] == "all") & (scores["scheme"] == build.study.response.headline_scheme)
    return scores[wanted & (scores["metric"] == metric)].set_index("model")
