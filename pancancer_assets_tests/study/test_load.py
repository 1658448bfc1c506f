import pytest

from pancancer_assets.errors import InputError
from pancancer_assets.study.load import load_study, study_name

STUDY = """\
name: mine
mortality:
  cohorts:
    - {name: a, expression: x.tsv, unit: tpm, clinical: ../c.tsv}
"""


def aliases(levels, width, first="x"):
    lists = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * width)}]" for n in range(levels)]
    return "\n".join([f"a0: &a0 {first}", *lists])


@pytest.fixture
def study_file(tmp_path):
    (tmp_path / "study.yaml").write_text(STUDY)
    return tmp_path / "study.yaml"


def test_paths_are_relative_to_the_study_file(study_file):
    cohort = load_study(study_file).mortality.cohorts[0]
    assert cohort.expression == study_file.parent / "x.tsv"
    assert cohort.clinical == study_file.parent.parent / "c.tsv"


def test_a_setting_overrides_its_preset_and_leaves_the_rest(study_file):
    assert load_study(study_file).mortality.final_test_share == 0
    paper = load_study(study_file, ["preset=paper", "mortality.folds=3", "mortality.cohorts.0.name=b"])
    assert (paper.mortality.final_test_share, paper.mortality.folds) == (0.2, 3)
    assert paper.mortality.cohorts[0].name == "b"
    assert (
        load_study(study_file, ["preset=paper", "mortality.final_test_share=0.1"]).mortality.final_test_share
        == 0.1
    )


def test_cohorts_can_share_keys_by_an_anchor_and_be_overridden_apart(study_file):
    first = STUDY.replace("- {", "- &a {where: {arm: A}, ")
    study_file.write_text(first + "    - &b {<<: *a, name: b}\n    - {<<: *b, name: c}\n")
    cohorts = load_study(study_file, ["mortality.cohorts.1.where.arm=B"]).mortality.cohorts
    assert [cohort.name + cohort.where["arm"][0] for cohort in cohorts] == ["aA", "bB", "cA"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(study_file, encoding):
    clean = load_study(study_file)
    study_file.write_text(STUDY, encoding=encoding, newline="\r\n")
    assert load_study(study_file) == clean


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("mortality.fold=3", "unknown key mortality.fold. Did you mean folds?"),
        ("mortality.cohorts.0.units=tpm", "Did you mean unit?"),
        ("mortality.folds=1", "mortality.folds"),
        ("preset=fast", "'rigorous' or 'paper'"),
        ("name=../up", "cannot be a name"),
        ("mortality.cohorts.0.name=final", "name of a fold"),
        ("mortality.cohorts.0.name=3", "name of a fold"),
        ("mortality.cohorts.0.name=a|b", "cannot be a name"),
        ("mortality.cohorts.4.name=b", "no section"),
        ("mortality=null", "add a `mortality` or a `response` section"),
        ("folds", "KEY=VALUE"),
        pytest.param("note=" + "[" * 5000, "too large", id="deep"),
    ],
)
def test_a_bad_setting_is_explained(study_file, override, message):
    with pytest.raises(InputError) as error:
        load_study(study_file, [override])
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (STUDY + "seed: 1\nseed: 2\n", "'seed' appears twice"),
        (STUDY + "\tseed: [", "line 5"),
        ("", "key: value"),
        (STUDY + "note: 2020-13-45", "no timestamp"),
        (STUDY + "note: &a [*a]", "inside its own anchor"),
        pytest.param("note: " + "[" * 5000, "nested more than 20", id="deep"),
        pytest.param(aliases(30, 1), "nested more than 20", id="deep by aliases"),
        pytest.param(aliases(9, 9), "more than 50,000 values", id="wide by aliases"),
        pytest.param(aliases(3, 9, "x" * 10**5), "more than 50,000 values", id="long by aliases"),
    ],
)
def test_a_broken_file_is_explained(study_file, text, message):
    study_file.write_text(text)
    with pytest.raises(InputError, match=message):
        load_study(study_file)


@pytest.mark.parametrize("mistake", ["sead: 1\n", "\tseed: ["])
def test_a_broken_file_still_names_its_results(study_file, mistake):
    study_file.write_text(STUDY + mistake)
    assert study_name(study_file) == "mine"


@pytest.mark.parametrize("name", ["tcga18", "tcga_genomewide", "ici7"])
@pytest.mark.parametrize("preset", ["rigorous", "paper"])
def test_the_real_studies_load(shared_data, name, preset):
    assert load_study(shared_data.parent / "studies" / f"{name}.yaml", [f"preset={preset}"]).name == name


def test_the_paper_preset_scores_every_epoch_and_keeps_the_papers(study_file):
    line = load_study(study_file, ["preset=paper"]).mortality
    assert (len(line.snapshot_epochs), line.kept_epochs) == (499, [1, 5, 10, 50, 70, 100, 300, 499])
    assert (line.maps.umap.engine, line.layer_maps.umap.engine) == ("umap-learn", "builtin")
    few = load_study(study_file, ["preset=paper", "mortality.snapshots=[10]"]).mortality
    assert few.layer_maps.umap.engine == "umap-learn"
