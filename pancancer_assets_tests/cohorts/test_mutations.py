import pandas as pd
import pytest

from pancancer_assets.cohorts.mutations.maf import read_maf
from pancancer_assets.cohorts.pooling import load_response
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError
from pancancer_assets_tests.cohorts.builders import (
    cohort,
    column,
    for_response,
    index,
    left_out,
    save,
    sheet,
    tpm,
)


def maf(barcodes, **columns):
    table = {
        "Hugo_Symbol": "GENE1",
        "Tumor_Sample_Barcode": barcodes,
        "Variant_Classification": "Missense_Mutation",
        "Chromosome": "chr1",
        "Start_Position": range(2, 2 + len(barcodes)),
        "Reference_Allele": "C",
        "Tumor_Seq_Allele2": "T",
    }
    return pd.DataFrame(table | columns)


def test_no_row_means_no_mutations_only_for_the_sequenced(tmp_path):
    (tmp_path / "cases.txt").write_text("stable_id: x_sequenced\ncase_list_ids: S1\tS2\n")
    table = sheet(4, has_mutations=["", "", 1, 0])
    assert column(for_response(tmp_path, sheet(4), mutations=maf(["S1"])), "has_mutations") == [1, 0, 0, 0]
    files = cohort(tmp_path, table, mutations=maf(["S1"]), sequenced=tmp_path / "cases.txt")
    assert load_response([files], index()).cohort.patients["has_mutations"].tolist() == [1, 1, 1, 0]
    strict = load_response([files], index(), require_mutations=True)
    assert left_out(strict) == {"S4": "no mutation calls"}
    assert strict.variants["patient_id"].tolist() == ["S1"]


def test_a_sample_gets_its_own_calls_else_its_patients_first_untreated_tumours(tmp_path):
    samples = ["a2", "a1", "b_rna", "b3", "b2", "b1", "c_rna", "c1", "d_rna"]
    table = sheet(9, sample=samples, patient=[s[0] for s in samples], response="PD", os_days=5, os_event=1)
    table["timepoint"] = ["On" if sample in ("b1", "c1") else "Pre" for sample in samples]
    calls = maf(["a1", "a2", "b1", "b2", "b3", "c1", "d", "stranger"])
    found = for_response(tmp_path, table, tpm(["a2", "b_rna", "c_rna", "d_rna"]), mutations=calls)
    assert found.variants[["patient_id", "position"]].to_numpy().tolist() == [["a", 3], ["b", 5], ["d", 8]]
    assert column(found, "has_mutations") == [True, True, False, True]
    assert left_out(found) == {"stranger": "mutation calls with no clinical row"}


def test_a_maf_of_other_patients_is_refused(tmp_path):
    with pytest.raises(InputError, match="none of its samples"):
        for_response(tmp_path, sheet(), mutations=maf(["X9"]))


def test_variants_are_normalized(tmp_path):
    calls = maf(
        ["S1"] * 5,
        Hugo_Symbol=["C10orf54", "C10orf54", "Unknown", "GENE2", "GENE3"],
        Start_Position=[5, 5, 6, 7, 8],
        Variant_Classification=["stop_gained", "stop_gained", "IGR", "SILENT", "Missense_Mutation"],
        Mutation_Status=["Somatic"] * 4 + ["Germline"],
        CONTEXT=["AAACGAA", "AAACGAA", "", "AAAGGAA", ""],
    )
    found = read_maf(save(calls, tmp_path / "calls.maf"), index(), Record(), {})[0].fillna("")
    assert found[["gene", "variant_class", "non_silent", "chromosome", "context"]].to_numpy().tolist() == [
        ["VSIR", "Nonsense_Mutation", True, "1", "ACG"],
        ["", "IGR", False, "1", ""],
        ["GENE2", "Silent", False, "1", ""],
    ]


def test_cadd_joins_snvs_and_indels_by_their_highest_score(tmp_path):
    calls = maf(
        ["S1"] * 4,
        Start_Position=[10, 20, 31, 40],
        Reference_Allele=["C", "-", "AG", "C"],
        Tumor_Seq_Allele2=["T", "C", "-", "T"],
    )
    rows = ["1 10 C T 1 12.5", "1 10 C T 2 25", "1 10 C G 1 99", "1 20 T TC 1 20", "1 30 TAG T 1 30"]
    lines = ["#Chrom Pos Ref Alt RawScore PHRED", *rows]
    (cadd := tmp_path / "scores.tsv").write_text(
        "##CADD GRCh38-v1.7 (c) University\n" + "\n".join(lines).replace(" ", "\t")
    )
    found = for_response(tmp_path, sheet(), mutations=calls, cadd=cadd)
    assert found.variants["cadd_phred"].fillna(-1).tolist() == [25, 20, 30, -1]
    with pytest.raises(InputError, match="scored on GRCh38"):
        for_response(tmp_path, sheet(), mutations=calls.assign(NCBI_Build=37), cadd=cadd)


def test_context_comes_from_a_genome_of_the_right_build(tmp_path):
    (genome := tmp_path / "genome.fa").write_text(">1 the first\nACcg\nTCA\n")
    found = for_response(
        tmp_path, sheet(), mutations=maf(["S1"] * 3, Start_Position=[2, 3, 6]), genome=genome
    )
    assert found.variants["context"].tolist() == ["ACC", "CCG", "TCA"]
    assert not genome.with_suffix(".fa.fai").exists()
    with pytest.raises(InputError, match="at only 2 of 3 positions"):
        for_response(tmp_path, sheet(), mutations=maf(["S1"] * 3), genome=genome)
