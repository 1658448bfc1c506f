"""`pancancer predict`, and the model file that it reads."""

import csv
import json
import zipfile
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
import yaml
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score

from pancancer_assets.api.model import Model
from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.cli.predict import predict
from pancancer_assets.engine.build import Build
from pancancer_assets.errors import InputError
from pancancer_assets.evaluation.model_file import Evidence, ModelFile
from pancancer_assets.study.load import load_study
from pancancer_assets.study.simulate import write_simulated_study
from pancancer_assets_tests.conftest import with_quick_settings
from pancancer_assets_tests.mortality.helpers import headline as mortality_headline
from pancancer_assets_tests.programs import pancancer
from pancancer_assets_tests.response.chain import headline as response_headline


def read(path):
    return pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)


def written(table, path):
    table.to_csv(path, sep="\t", index=False)
    return path


def without(study_file, cohort):
    """Overrides that take a cohort out of the response line, and the mortality line out of the study."""
    cohorts = yaml.safe_load(study_file.read_text())["response"]["cohorts"]
    others = [keys for keys in cohorts if keys["name"] != cohort]
    return ["mortality=null", "response.controls=[]", f"response.cohorts={json.dumps(others)}"]


def assert_matches_leave_cohort_out(study_file, full, name, folder):
    overrides = without(study_file, name)
    Build(load_study(study_file, overrides), folder / "lake", CATALOGUE).read("saved_model")
    files = next(cohort for cohort in full.study.response.cohorts if cohort.name == name)
    matrix = read(files.expression).sample(frac=1, random_state=0)
    matrix = matrix.iloc[:, [0, *np.random.default_rng(0).permutation(range(1, matrix.shape[1]))]]
    shuffled = written(matrix, folder / "shuffled.tsv")
    for expression, out in ((files.expression, "plain.csv"), (shuffled, "shuffled.csv")):
        given = {"clinical": files.clinical, "mutations": files.mutations, "overrides": overrides}
        predict(study_file, expression, files.unit, folder / out, lake=str(folder / "lake"), **given)
    assert (folder / "plain.csv").read_bytes() == (folder / "shuffled.csv").read_bytes()

    expected = full.read("bdvae_predictions", fold=name).query("role == 'main'").set_index("patient_id")
    scores = pd.read_csv(folder / "plain.csv", index_col="patient_id").response_probability
    assert sorted(scores.index) == sorted(expected.index)
    np.testing.assert_allclose(scores[expected.index], expected.probability, rtol=0, atol=1e-4)
    labels = full.read("response_patients").query("cohort == @name").set_index("patient_id").responder
    validation = pd.read_csv(folder / "plain_validation.csv").query("subset == 'all' and metric == 'auc'")
    assert set(validation.scheme) == {"external"}
    assert "baseline" in set(validation.role)
    auc = validation.value[validation.role == "main"].item()
    assert auc == pytest.approx(roc_auc_score(labels, scores[labels.index]))


def test_a_cohort_left_out_of_training_gets_its_leave_cohort_out_scores(small_study, small_build, tmp_path):
    assert_matches_leave_cohort_out(small_study, small_build, "simulated_trial_2", tmp_path)


@pytest.mark.long
def test_miao_gets_its_leave_cohort_out_scores(shared_data, tmp_path):
    study = shared_data.parent / "studies" / "ici7.yaml"
    assert_matches_leave_cohort_out(
        study, Build(load_study(study), tmp_path / "full", CATALOGUE), "miao_2018", tmp_path
    )


@pytest.fixture(scope="module")
def model_file(small_build, tmp_path_factory):
    path = tmp_path_factory.mktemp("elsewhere") / "model.pancancer"
    path.write_bytes(small_build.read("saved_model").content.item())
    return path


@pytest.fixture(scope="module")
def model(model_file):
    return Model.load(model_file)


@pytest.fixture(scope="module")
def trial(small_build):
    return small_build.study.response.cohorts[0]


@pytest.fixture(scope="module")
def atlas(small_build):
    return small_build.study.mortality.cohorts[0]


def test_the_model_file_works_alone_and_ids_stay_text(model_file, trial, tmp_path):
    matrix = read(trial.expression)
    odd = ["007", "=SUM(A1)", '<b>"x", ../y']
    written(matrix.set_axis(["gene", *odd, *matrix.columns[4:]], axis=1), tmp_path / "new.tsv")
    arguments = ["--expression", "new.tsv", "--unit", "tpm", "--cancer-type", "new type", "--out", "out.csv"]
    printed = pancancer("predict", model_file, *arguments, cwd=tmp_path).stdout
    assert "demo (simulated data)" in printed
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.tsv", "out.csv"]
    scores = pd.read_csv(tmp_path / "out.csv", dtype={"sample_id": str})
    assert set(scores.sample_id) == {"007", "'=SUM(A1)", odd[2], *matrix.columns[4:]}
    assert scores.mortality_risk.min() < 0 < scores.response_probability.min()
    for line in ("mortality", "response"):
        assert scores[f"{line}_note"].str.contains("depends on the").all()


def test_the_model_file_names_no_patient(model_file):
    content = model_file.read_bytes()
    assert b"SIMG00001" in content
    assert b"simM0" not in content
    assert b"simR0" not in content


def test_risks_rank_deaths_and_one_patient_is_scored_alone(model, atlas, tmp_path):
    prediction = model.predict(atlas.expression, atlas.unit, clinical=atlas.clinical)
    scores = prediction.scores.merge(
        pd.read_csv(atlas.clinical, sep="\t").rename(columns={"sample": "sample_id"})
    )
    types = [one for _, one in scores.groupby("cancer_type")]
    by_type = [concordance_index(one.os_time, -one.mortality_risk, one.os_event) for one in types]
    main = prediction.validation.query("role == 'main' and subset == 'all' and metric == 'within_type_c'")
    assert main.value.item() == pytest.approx(np.average(by_type, weights=[len(one) for one in types]))
    assert main.value.item() > 0.65

    pd.read_parquet(atlas.expression)[:1].to_parquet(tmp_path / "one.parquet")
    alone = model.predict(tmp_path / "one.parquet", atlas.unit, cancer_type=scores.cancer_type[0])
    assert alone.scores.mortality_risk.item() == pytest.approx(scores.mortality_risk[0], abs=1e-4)
    assert "response_probability" not in alone.scores
    assert any(note.startswith("No response scores") for note in alone.notes)


def test_one_patient_needs_a_known_type_and_a_comparable_unit(model, trial, tmp_path):
    one = written(read(trial.expression).iloc[:, :2], tmp_path / "one.tsv")
    scores = model.predict(one, "tpm", cancer_type="SIM01").scores
    assert 0 < scores.response_probability.item() < 1
    assert "mortality_risk" not in scores
    with pytest.raises(InputError, match=r"(?s)No mortality scores.*No response scores"):
        model.predict(one, "tpm", cancer_type="never seen")
    with pytest.raises(InputError, match="these are normalized"):
        model.predict(one, "normalized", cancer_type="SIM01")


def test_one_patient_is_told_if_the_study_was_read_as_normalized(model, trial, tmp_path):
    one = written(read(trial.expression).iloc[:, :2], tmp_path / "one.tsv")
    for scale in ("tpm", "normalized"):
        about = model.about.model_copy(update={"scales": {"mortality": [scale], "response": [scale]}})
        notes = Model(replace(model.file, about=about)).predict(one, "tpm", cancer_type="SIM01").notes
        assert ("was read as normalized" in notes[-1]) == (scale == "normalized")


def test_a_declared_unit_is_refused_even_where_the_values_look_alike(model, atlas, tmp_path):
    pd.read_parquet(atlas.expression)[:1].to_parquet(tmp_path / "one.parquet")
    about = model.about.model_copy(update={"scales": {"mortality": ["tpm"]}})
    of_tpm = Model(replace(model.file, about=about, lines={"mortality": model.file.lines["mortality"]}))
    with pytest.raises(InputError, match="these are normalized, and the training data is tpm"):
        of_tpm.predict(tmp_path / "one.parquet", atlas.unit, cancer_type=read(atlas.clinical).cancer_type[0])


def test_too_few_genes_are_refused(model, trial, tmp_path):
    few = written(read(trial.expression)[:60], tmp_path / "few.tsv")
    with pytest.raises(InputError, match=r"(?s)few\.tsv.*genes"):
        model.predict(few, "tpm", cancer_type="SIM01")


def test_samples_that_are_not_baseline_tumours_are_listed_and_shift_no_score(model, trial, tmp_path):
    clinical, matrix = read(trial.clinical), read(trial.expression)
    clinical["timepoint"] = np.where(clinical.index < 20, "on-treatment", "pre-treatment")
    matrix[clinical["sample"][20]] = "0"
    sheet = written(clinical[:-1], tmp_path / "clinical.tsv")
    every = model.predict(written(matrix, tmp_path / "all.tsv"), "tpm", clinical=sheet).scores
    rest = written(matrix.drop(columns=clinical["sample"][:21]), tmp_path / "rest.tsv")
    assert every.note[:21].str.startswith("not scored").all()
    assert every.response_probability.notna().tolist() == [False] * 21 + [True] * (len(clinical) - 21)
    alone = model.predict(rest, "tpm", clinical=sheet).scores
    np.testing.assert_array_equal(every.response_probability[21:], alone.response_probability)


def test_outcomes_change_no_score(model, trial, tmp_path):
    blind = written(read(trial.clinical)[["sample", "patient", "cancer_type", "tmb"]], tmp_path / "blind.tsv")
    known, unknown = (model.predict(trial.expression, "tpm", clinical=c) for c in (trial.clinical, blind))
    pd.testing.assert_frame_equal(known.scores, unknown.scores)
    assert set(known.validation.line) == {"mortality", "response"}
    assert unknown.validation is None
    assert "  Not validated: no response outcome was recognised in blind.tsv." in unknown.notes


def test_training_patients_are_not_called_external(model_file, trial, tmp_path):
    some = written(read(trial.expression).iloc[::-1, :41], tmp_path / "some.tsv")
    predict(model_file, some, "tpm", tmp_path / "out.csv", clinical=trial.clinical)
    validation = pd.read_csv(tmp_path / "out_validation.csv")
    assert validation.groupby("line").scheme.unique().map(list).to_dict() == {
        "mortality": ["external"],
        "response": ["in_sample"],
    }
    assert pd.read_csv(tmp_path / "out.csv").response_note.str.contains("trained the model").all()


def test_only_its_own_earlier_files_are_replaced_or_removed(model_file, trial, tmp_path):
    out, validation = tmp_path / "out.csv", tmp_path / "out_validation.csv"
    run = partial(predict, model_file, trial.expression, "tpm", out, cancer_type="SIM01")
    run(clinical=trial.clinical)
    assert validation.exists()
    run()
    assert not validation.exists()

    validation.write_text("hers")
    run()
    before = out.read_bytes()
    with pytest.raises(InputError, match=r"out_validation\.csv exists"):
        run(clinical=trial.clinical)
    assert (validation.read_text(), out.read_bytes()) == ("hers", before)
    out.write_text("sample_id,patient_id,cancer_type,her_column\n")
    with pytest.raises(InputError, match=r"out\.csv exists"):
        run()


def test_an_empty_or_resaved_output_is_replaced_whatever_its_name(model_file, trial, tmp_path):
    (out := tmp_path / "tmp.x7Qa").touch()
    predict(model_file, trial.expression, "tpm", out, clinical=trial.clinical)
    assert (tmp_path / "tmp.x7Qa_validation.csv").exists()
    scores = out.read_bytes()
    pd.read_csv(out).to_csv(out, index=False, encoding="utf-8-sig", quoting=csv.QUOTE_ALL)
    predict(model_file, trial.expression, "tpm", out, clinical=trial.clinical)
    assert out.read_bytes() == scores


def test_the_users_response_rate_moves_the_probabilities_and_no_validation(
    model, model_file, trial, tmp_path
):
    given = {"clinical": trial.clinical, "response_rate": 0.15}
    predict(model_file, trial.expression, "tpm", tmp_path / "out.csv", **given)
    moved = model.predict(trial.expression, "tpm", **given)
    assert moved.scores.response_probability.mean() == pytest.approx(0.15, abs=0.02)
    assert "  The probabilities assume that 15% of such patients respond." in moved.notes
    written_scores = pd.read_csv(tmp_path / "out.csv").response_probability
    np.testing.assert_allclose(written_scores, moved.scores.response_probability)
    usual = model.predict(trial.expression, "tpm", clinical=trial.clinical)
    pd.testing.assert_frame_equal(moved.validation, usual.validation)


def test_the_model_file_has_the_studys_headline_scores(model, small_build):
    for line, rows in {"mortality": mortality_headline, "response": response_headline}.items():
        main = rows(small_build).query("role == 'main'")
        assert model.about.evidence[line].ci_low == main.ci_low.item() > 0.5


@pytest.mark.parametrize(("low", "doubted"), [(0.51, False), (0.5, True), (None, True)])
def test_each_score_says_if_its_model_was_not_shown_to_beat_chance(model, trial, low, doubted):
    row = pd.DataFrame({"value": [0.6], "ci_low": [low], "ci_high": [low and 0.7]})
    evidence = model.about.evidence | {"response": Evidence.of("auc", row)}
    other = Model(replace(model.file, about=model.about.model_copy(update={"evidence": evidence})))
    scores = other.predict(trial.expression, "tpm", cancer_type="SIM01").scores
    assert (scores.response_note.str.contains("not shown to beat chance") == doubted).all()
    assert not scores.mortality_note.str.contains("chance (", regex=False).any()


def test_a_study_with_no_deaths_and_only_responders_has_no_model(tmp_path):
    sizes = {"patients": 40, "genes": 150, "cancer_types": 2, "response_patients": 30, "response_cohorts": 1}
    quick = ["mortality.controls=[]", "mortality.baselines=[]", "mortality.epochs=1", "response.controls=[]"]
    study = load_study(with_quick_settings(write_simulated_study(tmp_path, **sizes)), quick)
    atlas, trial = study.mortality.cohorts[0], study.response.cohorts[0]
    written(read(atlas.clinical).assign(os_event=0), atlas.clinical)
    written(read(trial.clinical).assign(response="CR"), trial.clinical)
    content = Build(study, tmp_path / "lake", CATALOGUE).read("saved_model").content.item()
    with pytest.raises(
        InputError, match=r"(?s)no mortality model.* 0 events.*no response model.* 0 non-resp"
    ):
        Model(ModelFile.read(content)).predict(trial.expression, trial.unit, cancer_type="SIM01")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"overrides": ["seed=5"]}, "no models for the study as it is now"),
        ({"out": "clinical.csv"}, "would overwrite an input"),
        ({"out": "scores.xlsx"}, r"ends in \.csv"),
        ({"read": ["colums={}"]}, "Did you mean columns"),
        ({"read": ["columns={sample: age, patient: null}"]}, "give a key as --read"),
        ({"response_rate": 20}, "between 0 and 1"),
        ({"read": ["where"]}, "KEY=VALUE"),
        ({"unit": "log2(tpm+1)"}, "values suggest"),
    ],
)
def test_mistakes_are_named(small_study, small_build, model_file, trial, tmp_path, change, message):
    read(trial.clinical).to_csv(tmp_path / "clinical.csv", index=False)
    given = {"unit": "tpm", "clinical": tmp_path / "clinical.csv", "out": "scores.csv"} | change
    given |= {"out": tmp_path / given["out"], "lake": str(small_build.store.local.parent)}
    with pytest.raises(InputError, match=message):
        predict(small_study, trial.expression, **given)
    assert [path.name for path in tmp_path.iterdir()] == ["clinical.csv"]


def test_a_damaged_or_newer_model_file_is_refused(model_file, tmp_path):
    path, content = tmp_path / "model.pancancer", model_file.read_bytes()
    middle = len(content) // 2
    for damaged in (content[:middle], content[:middle] + b"flipped" + content[middle + 7 :]):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="not a whole pancancer model file"):
            Model.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("model.json", '{"format_version": 3}')
    with pytest.raises(InputError, match="has model format 3"):
        Model.load(path)
