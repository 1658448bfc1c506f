"""Files that are easy to misread give the right cohort, or a refusal that names the cause."""

import gzip
import shutil
import time
from functools import partial

import anndata
import numpy as np
import pandas as pd
import pytest

from pancancer_assets.cohorts.clinical import vocabulary
from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.cohorts.pooling import load_mortality, load_response
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets_tests.cohorts.builders import (
    GENES,
    assert_same,
    cohort,
    column,
    entries,
    for_mortality,
    for_response,
    hgnc,
    index,
    left_out,
    save,
    sheet,
    tpm,
    unlabelled,
    values,
)
from pancancer_assets_tests.cohorts.test_mutations import maf

SAMPLES = list(sheet()["sample"])
MATRIX = tpm(SAMPLES)
ENSEMBL = hgnc()["ensembl_gene_id"][: len(GENES)].to_numpy()


@pytest.fixture
def clean(tmp_path):
    return for_mortality(tmp_path / "clean", sheet())


def written(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def padded(frame):
    """R's short header, after a spreadsheet has saved it."""
    return frame.to_csv(sep="\t", index_label=False).replace("\n", "\t\n", 1)


def test_a_padded_short_header_is_put_back_or_refused(tmp_path, clean):
    assert_same(
        for_mortality(tmp_path, sheet(), expression=written(tmp_path, "m.tsv", padded(MATRIX))), clean
    )
    with pytest.raises(InputError, match="a cell short"):
        unlabelled(tmp_path, MATRIX.assign(**{"": 1.5}))
    with pytest.raises(InputError, match="a cell short"):
        for_mortality(tmp_path, written(tmp_path, "c.tsv", padded(sheet().set_index("sample"))), MATRIX)


@pytest.mark.parametrize("name", ["Unnamed: 6", "X", "...7", "NA"])
def test_a_short_header_is_put_back_after_a_program_named_its_gap(tmp_path, clean, name):
    path = written(tmp_path, "m.tsv", padded(MATRIX).replace("\t\n", f"\t{name}\n", 1))
    assert_same(for_mortality(tmp_path, sheet(), expression=path), clean)


def test_a_sample_or_a_gene_above_the_row_names_is_refused(tmp_path):
    shifted = MATRIX.set_axis([*SAMPLES[1:], "other"], axis=1).rename_axis(SAMPLES[0])
    with pytest.raises(InputError, match="'S1' stands above the row names"):
        for_mortality(tmp_path, sheet(), shifted)
    headless = save(MATRIX.round().astype(int), tmp_path / "headless.tsv", header=False)
    with pytest.raises(InputError, match="'GENE1' stands above the row names"):
        unlabelled(tmp_path, None, expression=headless, unit="counts")


def test_a_code_for_a_missing_expression_value_is_refused(tmp_path):
    with pytest.raises(InputError, match="-999 looks like a code"):
        unlabelled(tmp_path, MATRIX.replace(MATRIX.iloc[-1, 0], -999))


def test_a_column_without_a_name_does_not_shift_the_others(tmp_path):
    text = MATRIX.assign(total=1.5).to_csv(sep="\t").replace("\ttotal", "")
    with pytest.raises(InputError, match="column 'gene' holds values"):
        unlabelled(tmp_path, None, expression=written(tmp_path, "m.tsv", text))


def test_an_outcome_among_the_genes_is_not_one_of_them(tmp_path):
    matrix = MATRIX.T.rename_axis("sample").assign(os_days=range(6), age=50)
    found = read_samples(cohort(tmp_path, sheet(), matrix), GeneIndex())
    assert left_out(found, "gene") == dict.fromkeys(["age", "os_days"], "a clinical column, not a gene")


def test_probe_numbers_are_not_entrez_ids(tmp_path, clean):
    probes = np.random.default_rng(0).permutation(np.arange(20, 80))
    matrix = MATRIX.set_axis(pd.Index(probes, name="probe"))
    platform = pd.DataFrame({"ID": probes, "GENE_SYMBOL": GENES})
    assert_same(for_mortality(tmp_path, sheet(), matrix, gene_map=platform), clean)
    assert_same(for_mortality(tmp_path, sheet(), matrix.rename_axis("ID").assign(symbol=GENES)), clean)
    assert len(values(unlabelled(tmp_path, matrix, gene_map=platform[10:]))) == 50
    with pytest.raises(InputError, match="look like probe or row numbers"):
        unlabelled(tmp_path, matrix)


def test_gene_columns_that_disagree_are_refused(tmp_path):
    with pytest.raises(InputError, match="name different genes"):
        unlabelled(tmp_path, MATRIX.assign(gene_id=ENSEMBL[::-1]))


TRANSCRIPTS = [f"ENST{number:011}" for number in range(120)]
HALVES = pd.concat([MATRIX / 2] * 2).set_axis(pd.Index([f"{name}.3" for name in TRANSCRIPTS], name="tx"))


@pytest.mark.parametrize(
    "table",
    [
        {"transcript_id": HALVES.index, "gene_id": [*ENSEMBL] * 2, "gene_name": GENES * 2},
        {"GENEID": [*ENSEMBL] * 2, "TXNAME": TRANSCRIPTS},
        {"ID": TRANSCRIPTS, "GB_ACC": "U1", "Gene Symbol": [f"MIR6723 /// {gene}" for gene in GENES * 2]},
        {TRANSCRIPTS[0]: TRANSCRIPTS[1:], "1": range(2, 121), GENES[0]: (GENES * 2)[1:]},
    ],
)
def test_a_gene_map_is_keyed_on_the_column_that_matches(tmp_path, clean, table):
    assert_same(for_mortality(tmp_path, sheet(), HALVES, gene_map=pd.DataFrame(table)), clean, tolerance=1e-5)


def test_a_platforms_probe_numbers_are_neither_its_row_numbers_nor_entrez_ids(tmp_path, clean):
    probes = np.random.default_rng(0).permutation(len(GENES)) + 1
    platform = pd.DataFrame({"row": sorted(probes), "ID": probes, "symbol": GENES})
    read = partial(for_mortality, tmp_path, sheet(), MATRIX.set_axis(pd.Index(probes, name="probe")))
    assert_same(read(gene_map=platform), clean)
    assert set(values(read(gene_map=platform[-20:].drop(columns="row"))).index) == set(GENES[-20:])
    with pytest.raises(InputError, match="Name the right one `ID`"):
        read(gene_map=platform.rename(columns={"ID": "spot"}))


@pytest.mark.parametrize("name", ["mean_tpm", "SD", "S1.Detection Pval", "FPKM_conf_lo", "pme_TPM"])
def test_a_statistic_beside_the_samples_is_not_one(tmp_path, name):
    assert column(unlabelled(tmp_path, MATRIX.assign(**{name: MATRIX.mean(axis=1)})), "sample_id") == SAMPLES


def test_exact_copies_of_a_row_count_once(tmp_path, clean):
    found = for_mortality(tmp_path, sheet(), pd.concat([MATRIX, MATRIX[50:]]))
    assert_same(found, clean)
    assert entries(found, "genes", "merged") == {"exact copy of another row": ("counted once", 10)}


def test_columns_that_are_not_samples_are_not_scored(tmp_path):
    lengths = np.random.default_rng(0).integers(500, 9000, len(GENES))
    found = unlabelled(tmp_path, MATRIX.assign(gene_start=lengths, baseMean=MATRIX["S1"], span=lengths))
    assert_same(found, unlabelled(tmp_path, MATRIX))
    assert set(entries(found, "columns", "unused")) == {"gene_start", "baseMean"}
    assert left_out(found) == {"span": "its values do not look like expression"}


@pytest.mark.parametrize("second_header", [False, True])
def test_the_unit_chooses_among_a_samples_columns(tmp_path, clean, second_header):
    both = pd.concat({"raw_count": (7 * MATRIX[::-1]).round().set_axis(MATRIX.index), "TPM": MATRIX}, axis=1)
    names = both.columns.swaplevel()
    header = [["id", *names.get_level_values(level)] for level in (0, 1)]
    header = header if second_header else [["gene", *names.map("_".join)]]
    text = "".join("\t".join(row) + "\n" for row in header) + both.to_csv(sep="\t", header=False)
    assert_same(for_mortality(tmp_path, sheet(), expression=written(tmp_path, "m.tsv", text)), clean)


def test_a_second_header_of_one_word_is_skipped(tmp_path, clean):
    text = MATRIX.to_csv(sep="\t").replace("\n", "\ngene_id" + "\tnormalized_count" * 6 + "\n", 1)
    assert_same(for_mortality(tmp_path, sheet(), expression=written(tmp_path, "m.tsv", text)), clean)


def test_one_samples_file_is_one_sample(tmp_path):
    rows = {"gene_id": ENSEMBL, "length": 900, "expected_count": 5, "TPM": MATRIX["S1"].to_numpy(), "FPKM": 1}
    found = unlabelled(tmp_path, None, expression=save(pd.DataFrame(rows), tmp_path / "S1.genes.results"))
    assert_same(found, unlabelled(tmp_path, MATRIX[["S1"]]))


@pytest.mark.parametrize(("shares", "name"), [((0.5, 0.5), "unstranded"), ((0.02, 0.98), "stranded_second")])
def test_stars_own_files_are_read_by_their_strand(tmp_path, shares, name):
    counts = (MATRIX * 30).round()
    for sample, reads in counts.items():
        rows = pd.DataFrame(
            {"unstranded": reads, "first": reads * shares[0], "stranded_second": reads * shares[1]}
        )
        rows[name] = reads
        text = "N_unmapped\t9\t9e9\t9\n" + rows.to_csv(sep="\t", header=False)
        written(tmp_path, f"star/{sample}_ReadsPerGene.out.tab", text)
    found = for_mortality(tmp_path, sheet(), expression=tmp_path / "star", unit="counts")
    assert_same(found, for_mortality(tmp_path, sheet(), counts, unit="counts"))
    assert entries(found, "values", "chosen") == {name: (None, 6)}


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("quant.sf", "Name Length EffectiveLength TPM NumReads"),
        ("abundance.tsv", "target_id length eff_length tpm est_counts"),
    ],
)
def test_salmon_and_kallisto_folders(tmp_path, clean, file, header):
    for sample in SAMPLES:
        rows = pd.DataFrame(
            {"id": HALVES.index, "a": 9, "b": 8, "tpm": HALVES[sample].to_numpy(), "reads": 3}
        )
        written(tmp_path, f"out/{sample}/{file}", rows.to_csv(sep="\t", index=False, header=header.split()))
        written(tmp_path, f"out/{sample}/lib_format_counts.json", "{}")
    files = {"expression": tmp_path / "out", "gene_map": pd.DataFrame({"tx": TRANSCRIPTS, "gene": GENES * 2})}
    assert_same(for_mortality(tmp_path, sheet(), **files), clean, tolerance=1e-5)
    listed = pd.DataFrame({"file": [f"/moved/{sample}/{file}" for sample in SAMPLES], "sample": SAMPLES})
    assert_same(for_mortality(tmp_path, sheet(), sample_sheet=listed, **files), clean, tolerance=1e-5)


def test_a_series_matrix_joins_to_its_own_table(tmp_path):
    accessions = [f"GSM{number}" for number in range(6)]
    lines = [["!Series_title", "x"], ["!Sample_title", *"abcdef"], ["!Sample_geo_accession", *accessions]]
    for name, cells in sheet(sample=None).items():
        lines.append(["!Sample_characteristics_ch1", *(f'"{name}: {cell}"' for cell in cells)])
    table = MATRIX.set_axis(accessions, axis=1).rename_axis("ID_REF").to_csv(sep="\t")
    text = "".join("\t".join(line) + "\n" for line in lines)
    path = written(
        tmp_path, "GSE1.txt", f"{text}!series_matrix_table_begin\n{table}!series_matrix_table_end\n"
    )
    for clinical in (path, None):
        found = for_mortality(tmp_path, clinical, expression=path)
        assert (column(found, "sample_id"), column(found, "os_time")) == (
            accessions,
            list(sheet()["os_days"]),
        )


def test_an_h5ads_obs_is_its_clinical_table(tmp_path, clean):
    obs, var = sheet().set_index("sample").rename_axis(None), pd.DataFrame(index=GENES)
    anndata.AnnData(MATRIX.T.to_numpy(), obs, var).write_h5ad(path := tmp_path / "m.h5ad")
    for clinical in (path, None):
        assert_same(for_mortality(tmp_path, clinical, expression=path), clean)


def test_the_id_column_is_the_one_that_joins(tmp_path):
    patients = [f"P{number}" for number in range(6)]
    expected = for_mortality(tmp_path, sheet(patient=patients))
    for name in ("", "rna_library"):
        table = sheet(sample=None, patient=patients, sample_name=list("abcdef"))
        table.insert(0, name, SAMPLES)
        assert_same(for_mortality(tmp_path, table, MATRIX), expected)
    with pytest.raises(InputError, match="'sample' and 'rna_library' both hold its ids, but disagree"):
        for_mortality(tmp_path, sheet(rna_library=SAMPLES[::-1]))


def test_gdcs_merged_samples_keep_their_patient(tmp_path):
    cases = [f"C{number}" for number in range(6)]
    listed = pd.DataFrame({"Sample ID": SAMPLES, "Case ID": ["C0, C0", *cases[1:]]})
    found = for_mortality(tmp_path, sheet(sample=None, patient=cases), MATRIX, sample_sheet=listed)
    assert column(found, "patient_id") == cases


def paired(tmp_path, endings, **columns):
    samples = [f"P{number}{ending}" for ending in endings for number in range(6)]
    if columns:
        table = pd.concat([sheet(sample=None)] * 2).assign(sample=samples, patient=[s[:2] for s in samples])
        table = table.assign(**{name: np.repeat(labels, 6) for name, labels in columns.items()})
    else:
        table = sheet(sample=None, patient=[f"P{number}" for number in range(6)])
    return for_mortality(tmp_path, table, tpm(samples), patient_pattern=r"^P\d")


@pytest.mark.parametrize(
    ("endings", "columns"),
    [
        ("ab", {"sample_type": ["NAT", "Tumor"]}),
        ("ab", {"tissue_type": ["Normal", "Abnormal"]}),
        ("ab", {"group": ["adjacent normal", "tumour"]}),
        ("ab", {"recurrence": ["Recurrent", "Primary"]}),
        ("ab", {"tissue": ["normal lung", "lung adenocarcinoma"]}),
        ("ab", {"cancer_type": ["Normal", "LUAD"]}),
        ("ab", {"sample_type": ["not tumor", "tumor"]}),
        ("ab", {"sample_type": ["tumor-free margin", "tumor"]}),
        ("ab", {"visit": ["On-treatment", "Pre-treatment"]}),
        (["-N", "-T"], {}),
        (["_normal", "_x"], {}),
    ],
)
def test_the_tumour_stands_for_its_patient(tmp_path, endings, columns):
    assert column(paired(tmp_path, endings, **columns), "sample_id") == [
        f"P{n}{endings[1]}" for n in range(6)
    ]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "nothing tells which is the tumour"),
        ({"sample_type": ["margin", "Tumor"]}, "'margin' is not understood"),
        ({"sample_type": ["Primary xenograft", "Primary"]}, "'Primary xenograft' is not understood"),
    ],
)
def test_samples_that_cannot_be_told_apart_are_refused(tmp_path, columns, message):
    with pytest.raises(InputError, match=message):
        paired(tmp_path, "ab", **columns)


@pytest.mark.parametrize(
    "columns",
    [
        {"cause_of_death": ["Cancer", "Non-cancer"] * 3},
        {"cancer_type": ["AML", "AML with normal karyotype"] * 3},
        {"sample": [f"NAT-{number}" for number in range(6)]},
        {"menopause": ["Pre", "Post"] * 3},
    ],
)
def test_what_describes_a_patient_leaves_no_tumour_out(tmp_path, columns):
    assert not left_out(for_mortality(tmp_path, sheet(**columns)))


def test_a_stray_column_is_not_a_misspelling_of_a_sample_that_joined(tmp_path):
    table = sheet(11)
    assert left_out(for_mortality(tmp_path, table, tpm([*table["sample"], "S1.1"]))) == {
        "S1.1": "no clinical row"
    }


DEATHS = ["Died of Disease", "Living", "Died of Other Causes"] * 2


@pytest.mark.parametrize(
    ("columns", "settings", "events"),
    [
        ({"os_event": DEATHS}, {}, [1, 0, 1] * 2),
        ({"os_event": DEATHS}, {"event_value": {"os_event": DEATHS[:3:2]}}, [1, 0, 1] * 2),
        ({"os_event": DEATHS}, {"values": {"os_event": {DEATHS[2]: "censored"}}}, [1, 0, 0] * 2),
        ({"os_event": [1, 0, 9] * 2}, {"values": {"os_event": {9: None}}}, [1, 0] * 2),
        ({"os_event": None, "Vital Status": [0, 1] * 3}, {"event_value": 0}, [1, 0] * 3),
    ],
)
def test_events_are_as_stated(tmp_path, columns, settings, events):
    assert column(for_mortality(tmp_path, sheet(**columns), **settings), "os_event") == events


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"os_event": DEATHS}, {"event_value": DEATHS[0]}, "is 'Died of Other Causes' an event"),
        ({"os_event": [1, 0, 9] * 2}, {"event_value": 1}, "is '9' an event"),
        ({"os_event": ["0:DECEASED", "1:LIVING"] * 3}, {}, "an event"),
        ({"os_event": None, "Vital Status": [0, 1] * 3}, {}, "1 may mean no event"),
        ({"vital_status": ["Dead", "Alive"] * 3}, {}, "disagrees with column 'os_event'"),
        ({"os_months": range(100, 106)}, {}, "disagrees with column 'os_days'"),
        ({"best_response": ["PD", "CR"] * 3}, {}, "disagrees with column 'response'"),
        ({"os_event": ["Dead", "Relapse", "NED"] * 2}, {}, "is 'Relapse' an event"),
        ({"pfs_status": ["Dead", "Alive with progression", "NED"] * 2}, {}, "is 'Alive with progression' an"),
        ({"os_days": [9999, 9999, 100, 200, 300, 400]}, {}, "9999 looks like a code"),
        (
            {"os_days": None, "os_event": None, "days_to_death": [0, 50] * 3, "days_to_last_follow_up": 50},
            {},
            "3 patients seem to be alive",
        ),
        ({"os_event": [1, ""] * 3}, {}, "3 patients have no status"),
        (
            {"os_days": None, "days_to_death": ["", 5] * 3, "days_to_last_follow_up": ""},
            {},
            "3 of the 3 patients without an event have no time .* 'days_to_last_follow_up' has 0 values",
        ),
    ],
)
def test_an_outcome_is_never_a_default(tmp_path, columns, settings, message):
    with pytest.raises(InputError, match=message):
        for_mortality(tmp_path, sheet(**columns), **settings)


@pytest.mark.parametrize("label", ["near CR", "-1", "Response (No)"])
def test_one_unknown_response_is_refused(tmp_path, label):
    with pytest.raises(InputError, match="are not recognised"):
        for_response(tmp_path, sheet(20, response=[label] + ["PD"] * 19))


def test_a_counted_unit_in_a_name_is_not_that_of_its_values():
    units = {
        "Months from day 1": "months",
        "5 year OS": None,
        "OS 10 year (days)": "days",
        "days or weeks": None,
    }
    assert {name: vocabulary.time_unit_of(name) for name in units} == units


def with_dates(form, first="2015-01-05"):
    start = pd.Series(pd.Timestamp(first), range(6))
    end = start + pd.to_timedelta([31, 59, 90, 120, 151, 181 + (first == "2015-01-05") * 20], "D")
    spell = (
        (lambda dates: dates.dt.strftime(form))
        if form
        else (lambda d: (d - pd.Timestamp("1899-12-30")).dt.days)
    )
    dates = {"date_of_diagnosis": spell(start), "last_contact_date": spell(end)}
    return sheet(os_days=None, **dates, date_of_death=spell(end).where(end.index % 2 == 1))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%d.%m.%Y", "%m/%d/%y", "%d %b %Y", "%Y%m%d", None]
)
def test_durations_come_from_dates(tmp_path, form):
    assert column(for_mortality(tmp_path, with_dates(form)), "os_time") == [31, 59, 90, 120, 151, 201]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_dates("%d/%m/%Y", "2015-01-06"), "order of day and month is ambiguous"),
        (with_dates("%Y-%m"), "not a whole date"),
        (with_dates("%Y-%m-%d").assign(date_of_death="2099-12-31"), "not a whole date"),
        (with_dates("%Y-%m-%d").assign(date_of_diagnosis="2016-01-01"), "3 dates come before"),
        (
            with_dates("%Y-%m-%d").assign(date_of_diagnosis=["2014-02-01"] * 4 + ["13/01/2014"] * 2),
            "order of day and month is ambiguous",
        ),
        (with_dates("%Y-%m-%d").assign(surgery_date="2015-02-01"), "start_date: NAME"),
    ],
)
def test_ambiguous_dates_are_refused(tmp_path, table, message):
    with pytest.raises(InputError, match=message):
        for_mortality(tmp_path, table)


def test_stages_are_read_however_they_are_spelled():
    stages = {
        "pIIA": "II",
        "IV M1c": "IV",
        "Stage IIIAi": "III",
        "IIIB/IIIC": "III",
        "ypStage 1": "I",
        "\u2162": "III",
    }
    stages |= {"I/II NOS": "unknown", "Stage 0": "unknown", "T2N0": None}
    assert {cell: vocabulary.stage_of(cell) for cell in stages} == stages


def test_covariates_that_are_not_understood_are_asked_about(tmp_path):
    table = sheet(sex=[1, 2] * 3, age=[999, 50, 51, 52, 53, 54])
    found = for_mortality(tmp_path, table)
    assert entries(found, "sex", "not understood") == {"1": (None, 3), "2": (None, 3)}
    assert entries(found, "age", "not understood") == {"999": (None, 1)}
    assert "`values: {sex:" in found.verdicts["values_understood"].detail
    stated = for_mortality(tmp_path, table, values={"sex": {1: "male", 2: "F"}})
    assert column(stated, "sex") == ["male", "female"] * 3


@pytest.mark.parametrize(
    ("name", "cells", "ages"),
    [
        ("age_months", [24, 600], [2, 50]),
        ("age", [1950, 1961], [np.nan] * 2),
        ("age", ["<65", ">=65"], [np.nan] * 2),
        ("age", ["<18", ">89"], [18, 89]),
    ],
)
def test_an_age_is_in_years_or_not_understood(tmp_path, name, cells, ages):
    found = for_mortality(tmp_path, sheet(2, **{name: cells}))
    np.testing.assert_allclose(column(found, "age"), ages)
    assert found.verdicts["values_understood"].passed == np.isfinite(ages).all()


def test_mutects_rejected_calls_are_left_out(tmp_path):
    calls = maf(["S1"] * 3, judgement=["KEEP", "REJECT", "REJECT"])
    assert len(for_response(tmp_path, sheet(), mutations=calls).variants) == 1


def test_calls_that_failed_or_are_not_somatic_are_counted_by_reason(tmp_path):
    calls = maf(
        ["S1"] * 5 + ["S2"],
        FILTER=["PASS", ".", "PASS", "PASS", "wga", "germline"],
        Mutation_Status=["Somatic", "", "LOH", "None", "Somatic", "Somatic"],
    )
    found = for_response(tmp_path, sheet(), mutations=calls)
    assert (len(found.variants), column(found, "has_mutations")[:3]) == (2, [True, True, False])
    reasons = {"mutation_status is LOH", "mutation_status is None", "filter is wga", "filter is germline"}
    assert set(entries(found, "variants", "dropped")) == reasons
    assert (
        len(for_response(tmp_path, sheet(), mutations=calls, values={"filter": {"wga": "PASS"}}).variants)
        == 3
    )


def test_a_variant_class_is_understood_or_refused(tmp_path):
    calls = maf(
        ["S1"] * 3, Variant_Classification=["splice_region_variant&missense_variant", "3'UTR", "trunc"]
    )
    with pytest.raises(InputError, match=r"line 4.*'trunc' is not understood"):
        for_response(tmp_path, sheet(), mutations=calls)
    found = for_response(tmp_path, sheet(), mutations=calls, values={"variant_class": {"trunc": "nonsense"}})
    assert found.variants["non_silent"].tolist() == [True, False, True]


def test_context_comes_from_flanking_bases(tmp_path):
    found = for_response(tmp_path, sheet(), mutations=maf(["S1"], CONTEXT="", flanking_bps="ACG"))
    assert found.variants["context"].tolist() == ["ACG"]


def test_of_a_studys_expression_files_the_fuller_is_read_unless_another_is_named(tmp_path):
    (study := tmp_path / "stad").mkdir()
    save(MATRIX.iloc[:, :2], study / "data_mrna_seq_rpkm.txt")
    save(MATRIX, study / "data_mrna_seq_v2_rsem.txt")
    archive = shutil.make_archive(study, "gztar", study)
    found = unlabelled(tmp_path, None, expression=archive, unit="infer")
    assert entries(found, "expression file", "chosen") == {"data_mrna_seq_v2_rsem.txt": (None, 6)}
    named = CohortFiles(source="cbioportal/stad/data_mrna_seq_rpkm.txt", expression=archive)
    assert (named.name, column(read_samples(named, index()), "sample_id")) == ("stad", SAMPLES[:2])


@pytest.fixture(scope="module")
def intensities():
    """log2, for genes by samples."""
    random = np.random.default_rng(0)
    logs = random.uniform(5, 13, (1200, 1)) + random.normal(0, 0.6, (1200, 30))
    return pd.DataFrame(logs, pd.Index([f"G{n:04}" for n in range(1200)], name="gene"), sheet(30)["sample"])


def test_microarrays_and_z_scores_are_read_as_they_come(tmp_path, intensities):
    logs = intensities.mask(np.random.default_rng(1).random(intensities.shape) < 0.15).sort_index(axis=1)
    ratios = logs.sub(intensities["S1"] / 2 + intensities["S2"] / 2, axis=0)
    scores = logs.sub(logs.mean(axis=1), axis=0).div(logs.std(axis=1), axis=0)
    for unit, (matrix, expected) in {
        "log2(intensity)": (logs, np.log2(2**logs + 1)),
        "log10(intensity)": (logs * np.log10(2), np.log2(2**logs + 1)),
        "log2(ratio)": (ratios, ratios),
        "log10(ratio)": (ratios * np.log10(2), ratios),
        "zscore": (scores, scores),
    }.items():
        found = read_samples(cohort(tmp_path, matrix=matrix.round(5), unit="infer"), GeneIndex())
        assert found.unit == unit
        np.testing.assert_allclose(values(found), expected, atol=1e-4)


def test_z_scores_join_other_cohorts_only_where_each_is_standardized(tmp_path, intensities):
    scores = np.random.default_rng(2).standard_normal(intensities.shape) + 0 * intensities
    cohorts = [
        cohort(tmp_path / "a", sheet(30), intensities, name="a", unit="log2(intensity)"),
        cohort(tmp_path / "b", sheet(30), scores, name="b", unit="zscore"),
    ]
    assert len(load_response(cohorts, GeneIndex()).cohort.patients) == 60
    with pytest.raises(InputError, match="does not standardize each cohort"):
        load_mortality(cohorts, GeneIndex())


def test_a_clinical_table_of_very_many_short_rows_is_refused_at_once(tmp_path):
    path = tmp_path / "clinical.tsv.gz"
    path.write_bytes(gzip.compress(b"sample\tos_days\n") + gzip.compress(b"a\t1\n" * 900_000) * 100)
    started = time.process_time()
    with pytest.raises(InputError, match="past the limit of 256 MB or 1,048,576 lines"):
        for_mortality(tmp_path, path, MATRIX)
    assert time.process_time() - started < 2
