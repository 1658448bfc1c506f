"""The templates, from `pancancer init` to results, against a loopback server."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.api.results import Results
from pancancer_assets.catalogue import CATALOGUE
from pancancer_assets.cli.check import check
from pancancer_assets.cli.init import init
from pancancer_assets.engine.build import Build
from pancancer_assets.errors import InputError
from pancancer_assets.study import sources
from pancancer_assets.study.load import load_study
from pancancer_assets.study.simulate import write_simulated_study
from pancancer_assets_tests.cli.public_files import LEFT_OUT, STUDIES, portal_study, public_files, read
from pancancer_assets_tests.conftest import with_quick_settings
from pancancer_assets_tests.mirror import serving
from pancancer_assets_tests.programs import pancancer

PATIENTS = {"tcga": 360, "ici": 200 - 2 * LEFT_OUT}
LINE = {"tcga": "mortality", "ici": "response"}


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    sizes = {"patients": 360, "genes": 200, "cancer_types": 3, "response_patients": 200, "gene_sets": 6}
    return write_simulated_study(tmp_path_factory.mktemp("public"), **sizes, response_cohorts=5)


@pytest.fixture(scope="module")
def files(simulated):
    return public_files(simulated)


@pytest.fixture
def server(files, monkeypatch, tmp_path):
    with serving(monkeypatch, tmp_path / "cache") as server:
        server.files |= files
        yield server


def new_study(tmp_path, template):
    init(tmp_path / template, template)
    return tmp_path / template / "study.yaml"


@pytest.mark.parametrize("template", ["tcga", "ici"])
def test_a_template_goes_from_init_to_held_out_scores(server, tmp_path, capsys, template):
    study, line = with_quick_settings(new_study(tmp_path, template)), LINE[template]
    check(study, str(tmp_path / "lake"))
    printed = capsys.readouterr().out
    assert f"{PATIENTS[template]} patients" in printed
    assert "Look at" not in printed
    assert len(server.requests) == len(set(server.requests))
    server.files.clear()  # What follows needs no network.
    scores = Build(load_study(study), tmp_path / "lake", CATALOGUE).read(f"{line}_scores")
    main = scores.query("role == 'main' and subset == 'all' and metric in ('within_type_c', 'auc')")
    assert set(main.n) == {PATIENTS[template]}
    assert main.value.min() > 0.6


@pytest.mark.long
@pytest.mark.parametrize("template", ["tcga", "ici"])
def test_an_unedited_template_runs_to_its_report(server, tmp_path, template):
    pancancer("init", template, "--template", template, cwd=tmp_path)
    pancancer("run", f"{template}/study.yaml", cwd=tmp_path)
    folder = tmp_path / "data_lake" / template
    assert Results(folder).table("leaderboard", role="main").value.min() > 0.6
    assert (folder / "report" / "index.html").exists()
    assert (folder / "model.pancancer").exists()


def test_the_portal_studies_lose_their_untreated_arm_and_have_their_units_inferred(server, tmp_path):
    build = Build(load_study(new_study(tmp_path, "ici")), tmp_path / "lake", CATALOGUE)
    assert build.read("response_exclusions").groupby(["cohort", "reason"]).size().to_dict() == {
        ("mcdermott_2018", "received no checkpoint inhibitor"): LEFT_OUT,
        ("riaz_2017", "on-treatment biopsy"): LEFT_OUT,
    }
    units = build.read("response_units")
    assert units.inferred.all()
    assert units.unit.tolist() == ["tpm", "log2(tpm+1)", "tpm", "tpm", "tpm"]
    assert 0.8 < build.read("response_patients").has_mutations.mean() < 1


def test_the_portals_real_clinical_tables_give_the_treated_patients(server, tmp_path, simulated, shared_data):
    genes, expected = read(load_study(simulated).genes).symbol, []
    for name in list(STUDIES)[:4]:
        export = shared_data / "formats/cbioportal/ici_api_export" / name
        patients, samples = (
            pd.read_csv(f"{export}.{level}.tsv", sep="\t", dtype=str, keep_default_na=False)
            for level in ("patient", "sample")
        )
        values = np.random.default_rng(len(samples)).lognormal(6, 1, (len(genes), len(samples))).round(2)
        maf = pd.DataFrame({"Hugo_Symbol": genes[0], "Tumor_Sample_Barcode": samples.SAMPLE_ID[:9]})
        server.files[f"datahub.assets.cbioportal.org/{name}.tar.gz"] = portal_study(
            name,
            patients,
            samples,
            pd.DataFrame(values, genes, samples.SAMPLE_ID),
            maf.assign(Variant_Classification="Missense_Mutation"),
        )
        usable = samples.merge(patients).query(
            "SAMPLE_TREATMENT == 'Pre' & RESPONSE != '' & ICI_RX != 'None'"
        )
        expected.append([usable.PATIENT_ID.nunique(), (usable.RESPONDER == "TRUE").sum()])
    kept = Build(load_study(new_study(tmp_path, "ici")), tmp_path / "lake", CATALOGUE).read(
        "response_patients"
    )
    assert (
        kept.groupby("cohort", sort=False).responder.agg(["size", "sum"]).to_numpy()[:4].tolist() == expected
    )


def test_toil_and_the_gdc_hub_give_the_same_patients_and_values(server, tmp_path, monkeypatch):
    served = hashlib.sha256(server.files["toil.xenahubs.net/download/tcga_RSEM_gene_tpm.gz"]).hexdigest()
    monkeypatch.setitem(sources.FILES, "xena_toil", replace(sources.FILES["xena_toil"], sha256=served))
    study, values = new_study(tmp_path, "tcga"), []
    for source in ("xena_toil", "xena_gdc/BRCA"):
        build = Build(
            load_study(study, [f"mortality.cohorts.0.source={source}"]),
            tmp_path / "lake",
            CATALOGUE,
        )
        breast = build.read("mortality_patients").cancer_type == "BRCA"
        values.append(np.stack(build.read("mortality_expression").expression[breast]))
    assert values[0].shape == (160, 200)
    np.testing.assert_allclose(*values, atol=0.002)


def test_the_own_template_needs_only_two_files(server, tmp_path, simulated, capsys):
    study, trial = new_study(tmp_path, "own"), load_study(simulated).response.cohorts[0]
    with pytest.raises(InputError, match=r"expression\.csv"):
        check(study, str(tmp_path / "lake"))
    assert not server.requests
    read(trial.expression).to_csv(study.with_name("expression.csv"), index=False)
    read(trial.clinical).to_csv(study.with_name("clinical.csv"), index=False)
    check(study, str(tmp_path / "lake"))
    assert capsys.readouterr().out.count("40 patients") == 2


def test_offline_the_own_template_works_once_its_downloads_are_deleted(tmp_path, simulated, capsys):
    study, trial = new_study(tmp_path, "own"), load_study(simulated).response.cohorts[0]
    read(trial.expression).to_csv(study.with_name("expression.csv"), index=False)
    read(trial.clinical).to_csv(study.with_name("clinical.csv"), index=False)
    with pytest.raises(InputError, match="delete its line"):
        check(study, str(tmp_path / "lake"))
    study.write_text("\n".join(line for line in study.read_text().splitlines() if "{source:" not in line))
    check(study, str(tmp_path / "lake"))
    assert capsys.readouterr().out.count("40 patients") == 2


@pytest.mark.parametrize(("folder", "name"), [("My study: #1", "My_study_1"), ("007", "007"), ("__", "own")])
def test_a_study_is_named_after_its_folder(tmp_path, folder, name):
    init(tmp_path / folder)
    assert load_study(tmp_path / folder / "study.yaml").name == name


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "study.yaml").write_text("mine")
    assert "exists already" in pancancer("init", tmp_path, "--template", "ici", status=2).stderr
    assert (tmp_path / "study.yaml").read_text() == "mine"
