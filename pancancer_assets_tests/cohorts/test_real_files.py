"""Files as their publishers wrote them, and the real studies."""

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.cohorts import eligibility, reading_checks
from pancancer_assets.cohorts.clinical.joining import Clinical
from pancancer_assets.cohorts.clinical.sheets import read_clinical_sheet
from pancancer_assets.cohorts.genes.gene_sets import read_gmt
from pancancer_assets.cohorts.genes.index import GeneIndex, read_gene_index
from pancancer_assets.cohorts.genes.prognostic import read_prognostic_calls
from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.cohorts.matrices.folders import read_folder, read_sample_file
from pancancer_assets.cohorts.matrices.read import read_matrix
from pancancer_assets.cohorts.mutations.maf import read_maf
from pancancer_assets.cohorts.pooling import load_mortality, load_response
from pancancer_assets.cohorts.readers.sheets import read_sheet
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.load import load_study
from pancancer_assets_tests.cohorts.builders import assert_same, column, left_out

MONTH = 365.25 / 12
EXPORT = "cbioportal/ici_api_export"


@pytest.fixture(scope="module")
def formats(shared_data):
    return shared_data / "formats"


@pytest.fixture(scope="module")
def hgnc(shared_data):
    genes = shared_data / "genes"
    return GeneIndex.from_table(
        read_gene_index(genes / "hgnc_complete_set.txt.gz", genes / "gene_lengths.tsv.gz")
    )


def clinical_of(*paths, **settings):
    files = CohortFiles(name="real", expression="unused", unit="tpm", **settings)
    return Clinical([read_clinical_sheet(path, files, Record()) for path in paths], files)


@pytest.mark.parametrize(
    ("file", "patients", "sample", "expected"),
    [
        (
            "as_published/TCGA-CDR-SupplementalTableS1.xlsx",
            11160,
            "TCGA-OR-A5J1-01A",
            {"cancer_type": "ACC", "os_time": 1355, "os_event": 1, "pfi_time": 754, "stage": "II"},
        ),
        (
            "cbioportal/hnsc_data_clinical_patient.txt",
            523,
            "TCGA-4P-AA8J-01",
            {"cancer_type": "HNSC", "age": 66, "stage": "IV", "os_event": 0},
        ),
        (
            "cbioportal/study_es_0/data_clinical_patients.txt",
            195,
            "TCGA-A2-A0CM-01",
            {"os_time": 24.77 * MONTH, "os_event": 1},
        ),
        (
            "cbioportal/study_es_0/data_clinical_samples.txt",
            195,
            "TCGA-A2-A04P-01",
            {"patient": "TCGA-A2-A04P"},
        ),
        ("cbioportal/utuc_2019/data_clinical_patient.txt", 47, "BCM-MDA-UTUC-01", {"sex": "female"}),
        (
            "cbioportal/utuc_2019/data_clinical_sample.txt",
            47,
            "BCM-MDA-UTUC-01",
            {"patient": "BCM-MDA-UTUC-01"},
        ),
        (
            "gdc/gdc_clinical.new_layout.tsv.gz",
            507,
            "TCGA-EL-A3N3-01A",
            {"cancer_type": "THCA", "age": 53, "os_time": 5423, "os_event": 0},
        ),
        (
            "gdc/gdc_clinical.old_layout.tsv",
            377,
            "TCGA-5R-AAAM-01A",
            {"age": 24020 / 365.25, "os_time": 46, "os_event": 1, "stage": "II"},
        ),
        (
            "gdc/gdc_sample_sheet.2026-04-17.tsv",
            451,
            "TCGA-AZ-4313-01Z",
            {"cancer_type": "COAD", "normal": False},
        ),
        (
            "gdc/gdc_sample_sheet.old_layout.head50.tsv",
            47,
            "TCGA-CC-5258-10A, TCGA-CC-5258-01A",
            {"cancer_type": "LIHC"},
        ),
        (
            "geo/GSE78220_series_matrix.txt.gz",
            27,
            "Pt27B",
            {"patient": "Pt27", "therapy": "Pembrolizumab", "os_time": 548, "response": "Complete Response"},
        ),
    ],
)
def test_clinical_tables(formats, file, patients, sample, expected):
    clinical = clinical_of(formats / file)
    assert len(clinical.patients) == patients
    row = clinical.describe([sample]).iloc[0]
    assert pd.isna(row["problem"])
    assert row[list(expected)].to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("study", "samples", "usable", "responders"),
    [
        ("blca_iatlas_imvigor210_2017", 347, 214, 53),
        ("rcc_iatlas_immotion150_2018", 263, 102, 30),
        ("mel_iatlas_riaz_nivolumab_2017", 107, 42, 10),
        ("mel_iatlas_liu_2019", 122, 122, 48),
        ("mel_dfci_2019", 144, 135, 54),
        ("mel_ucla_2016", 38, 34, 20),
    ],
)
def test_cbioportal_exports_give_the_untreated_labelled_and_sequenced(
    formats, tmp_path, study, samples, usable, responders
):
    patient, sample = (formats / EXPORT / f"{study}.{level}.tsv" for level in ("patient", "sample"))
    ids = pd.read_csv(sample, sep="\t", dtype=str)["SAMPLE_ID"]
    pd.DataFrame([[1] * len(ids), [500] * len(ids)], ["A", "B"], ids).to_csv(tmp_path / "matrix.csv")
    files = CohortFiles(
        name="real", expression=tmp_path / "matrix.csv", unit="tpm", clinical=patient, sample_sheet=sample
    )
    found = read_samples(files, GeneIndex(), eligibility.with_response())
    assert len(found.cohort.patients) + len(left_out(found)) == samples
    sequenced = found.cohort.patients.dropna(subset="tmb")
    assert (len(sequenced), sequenced["responder"].sum()) == (usable, responders)


@pytest.mark.parametrize(
    ("file", "shape", "first"),
    [
        (
            "as_published/hugo_expression_decimal_commas.txt.gz",
            (28, 25268),
            ("Pt1.baseline", "A1BG", 8.02538),
        ),
        (
            "cbioportal/study_es_0/data_expression_median.txt",
            (526, 6),
            ("TCGA-A1-A0SD-01", "CREB3L1", 1.4345),
        ),
        (
            "geo/GSE91061_BMS038109Sample.hg19KnownGene.raw.csv.gz",
            (109, 22187),
            ("Pt1_Pre_AD101148-6", "1", 436),
        ),
    ],
)
def test_matrices(formats, file, shape, first):
    matrix = read_matrix(formats / file, GeneIndex())
    assert matrix.values.shape == shape
    assert (matrix.samples[0], matrix.genes[0], matrix.values[0, 0]) == pytest.approx(first)


def test_gdc_files(formats):
    counts = read_folder(formats / "gdc", None, "counts")
    assert (counts.values.shape, counts.genes[0], counts.values[0, 0]) == (
        (1, 60483),
        "ENSG00000000003.13",
        4782,
    )
    for quantity, expected in {"counts": [3231, 0, 1083], "tpm": [44.6685, 0, 56.2676]}.items():
        _, symbols, values, _ = read_sample_file(formats / "gdc/gdc_star_counts.9_line_excerpt.tsv", quantity)
        assert symbols.to_pylist() == ["TSPAN6", "TNMD", "DPM1"]
        np.testing.assert_allclose(values, expected, rtol=1e-6)
    manifest = read_sheet(formats / "gdc/gdc_manifest.2024-08-06.txt", {"id", "filename"})
    assert (len(manifest), manifest["size"].iloc[0]) == (142, "4219837")


def test_a_microarray_study_is_found_by_its_meta_files_and_refused(formats):
    files = CohortFiles(name="real", expression=formats / "cbioportal/study_es_0", unit="log2(normalized+1)")
    with pytest.raises(InputError, match=r"data_expression_median\.txt: .* values go down to -"):
        read_samples(files, GeneIndex())


@pytest.mark.parametrize(
    ("file", "counts", "first"),
    [
        ("mutations/tcga_laml.maf", (2207, 193, 1732, 0), ["TBX15", "1", 119469161, "T", "A"]),
        ("mutations/gdc_example_6samples.maf", (360, 6, 272, 350), ["ARHGEF10L", "1", 17664476, "C", "G"]),
        (
            "formats/cbioportal/utuc_2019/data_mutation_extended.txt",
            (199, 1, 199, 0),
            ["NADK", "1", 1685732, "G", "C"],
        ),
        (
            "formats/cbioportal/study_es_0/data_mutations_extended.maf",
            (36, 21, 34, 0),
            ["ABLIM1", "10", 116247760, "T", "C"],
        ),
    ],
)
def test_mafs(shared_data, file, counts, first):
    maf, _ = read_maf(shared_data / file, GeneIndex(), Record(), {})
    assert (len(maf), maf["barcode"].nunique(), maf["non_silent"].sum(), maf["context"].count()) == counts
    assert maf.loc[0, ["gene", "chromosome", "position", "ref", "alt"]].tolist() == first


def test_gmt_files(shared_data):
    kegg = read_gmt(shared_data / "gene_sets/KEGG_2021_Human.gmt")
    assert (len(kegg), kegg["ABC transporters"][:2]) == (320, ["ABCA2", "ABCC4"])


def test_hugo_as_published_equals_the_tidied_cohort(shared_data, formats, hgnc):
    tidy = shared_data / "ici/hugo_2016"
    files = CohortFiles(
        name="hugo", unit="fpkm", expression=tidy / "expression.tsv.gz", clinical=tidy / "clinical.tsv"
    )
    published = {
        "expression": formats / "as_published/hugo_expression_decimal_commas.txt.gz",
        "clinical": formats / "as_published/hugo_clinical.txt",
        "patient_pattern": r"^Pt\d+",
        "time_unit": "days",
        "cancer_type": "melanoma",
    }
    expected, found = (
        read_samples(f, hgnc, eligibility.with_response())
        for f in (files, files.model_copy(update=published))
    )
    assert (len(found.cohort.patients), sum(column(found, "responder"))) == (26, 14)
    assert_same(found, expected, found.cohort.patients.columns.drop("tmb"))


def test_riaz_as_published_looks_reversed_until_its_event_value_is_stated(formats):
    def patients(**settings):
        columns = {"os_event": "OS_SOR", "pfs_event": "PFS_SOR"}
        path = formats / "as_published/riaz_clinical_flipped_censoring.csv"
        clinical = clinical_of(path, columns=columns, time_unit="days", **settings)
        table = clinical.describe(clinical.patients)
        return table.assign(responder=table["response"].isin(["CR", "PR"]))

    assert not reading_checks.events_not_reversed(patients())[0]
    stated = patients(event_value=0)
    assert reading_checks.events_not_reversed(stated)[0]
    assert (len(stated), stated.query("response == 'PD'")["pfs_event"].sum()) == (73, 31)


@pytest.mark.long
def test_the_older_atlas_layout(shared_data, hgnc):
    calls = read_prognostic_calls(shared_data / "genes/hpa_pathology_v21.1.tsv.gz", hgnc).set_index(
        ["gene", "cancer"]
    )
    assert calls.loc["TSPAN6", "breast cancer"].tolist() == ["BRCA", "favorable", 0.07712, False]
    assert calls.query("prognostic")["p_value"].max() < 0.001
    assert calls["cancer_types"].notna().all()


def test_tcga_studies(shared_data, hgnc):
    studies = [
        load_study(shared_data.parent / f"studies/{name}.yaml") for name in ("tcga18", "tcga_genomewide")
    ]
    partial, whole = (load_mortality(study.mortality.cohorts, hgnc) for study in studies)
    patients = partial.cohort.patients
    assert (
        partial.cohort.expression.shape,
        patients["os_event"].sum(),
        patients["cancer_type"].nunique(),
    ) == ((5187, 1308), 1655, 18)
    assert set(partial.checks["result"]) == {"passed", "not tested"}
    assert (len(whole.cohort.patients), list(left_out(whole).values()).count("normal tissue")) == (440, 9)
    levels = [
        line.cohort.expression[0, line.cohort.genes["gene"] == "AAK1"].item() for line in (partial, whole)
    ]
    assert levels == pytest.approx([10.454, 10.454], abs=1e-3)


@pytest.mark.long
def test_the_seven_trials(shared_data, hgnc):
    line = load_response(load_study(shared_data.parent / "studies/ici7.yaml").response.cohorts, hgnc)
    patients = line.cohort.patients
    assert (len(patients), patients["responder"].sum(), patients["has_mutations"].sum()) == (359, 110, 307)
    assert (
        line.exclusions.query("id == 'Pat83'")["reason"]
        .item()
        .startswith("the same person as liu_2019/Patient35")
    )
    assert "Patient143" in "".join(line.checks.query("result == 'warning'")["detail"])
    atypical = line.checks.query("result == 'warning' and check_name == 'profile_is_typical'")
    assert atypical["cohort"].tolist() == ["snyder_2017"]


@pytest.mark.long
def test_the_twelve_trials(shared_data, hgnc):
    line = load_response(load_study(shared_data.parent / "studies/ici12.yaml").response.cohorts, hgnc)
    assert (len(line.cohort.patients), line.cohort.patients["responder"].sum()) == (722, 220)


@pytest.mark.parametrize(
    ("name", "unit", "patients", "events"),
    [
        ("external/blca_gse1827", "log2(ratio)", 80, 44),
        ("external/coad_gse17536", "log2(intensity)", 177, 73),
        ("external/gbm_joo_2013", "log2(intensity)", 44, 36),
        ("external/glioma_freije_2004", "log2(intensity)", 81, 55),
        ("external/glioma_phillips_2006", "log2(intensity)", 77, 62),
        ("external/luad_beer_2002", "log2(intensity)", 86, 24),
        ("external/ov_gse51088", "log10(ratio)", 122, 93),
        ("external/stad_acrg_gse62254", "log10(intensity)", 300, 152),
        ("ici/mariathasan_2018_all_zscores", "zscore", 298, 68),
    ],
)
def test_microarrays_and_z_scores(shared_data, hgnc, name, unit, patients, events):
    files = {
        "expression": shared_data / name / "expression.tsv.gz",
        "clinical": shared_data / name / "clinical.tsv",
    }
    load, outcome = (load_response, "responder") if name.startswith("ici") else (load_mortality, "os_event")
    line = load([CohortFiles(name="real", unit="infer", **files)], hgnc)
    found = line.cohort.patients
    assert (line.units["unit"].item(), len(found), found[outcome].sum()) == (unit, patients, events)
