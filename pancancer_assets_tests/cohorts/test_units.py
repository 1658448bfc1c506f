import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pancancer_assets.cohorts.harmonize import read_samples
from pancancer_assets.cohorts.matrices.text import read_text_matrix
from pancancer_assets.cohorts.matrices.units import parse_unit, resolve_unit
from pancancer_assets.errors import InputError
from pancancer_assets_tests.cohorts.builders import GENES, assert_same, cohort, index, tpm, unlabelled, values


@pytest.fixture(scope="module")
def forms():
    """One genome-wide matrix of samples by genes in each unit."""
    random = np.random.default_rng(0)
    level = random.lognormal(0, 2.2, 12_000) * random.lognormal(0, 0.5, (12, 12_000))
    depth = np.linspace(1e7, 6e7, 12)[:, None]
    counts = random.poisson(level / level.sum(1, keepdims=True) * depth) * (random.random(level.shape) > 0.1)
    rates = counts / random.uniform(500, 5000, 12_000)
    linear = 1e6 * rates / rates.sum(1, keepdims=True)
    normalized = 1000 * counts / np.quantile(counts, 0.75, axis=1, keepdims=True) * 3.137
    return {
        "counts": counts.astype(float),
        "tpm": linear,
        "fpkm": linear * np.linspace(0.4, 1.8, 12)[:, None],
        "normalized": normalized,
        "log2(tpm+1)": np.log2(linear + 1).round(4),
        "log2(tpm+0.001)": np.log2(linear + 0.001).round(4),
        "ln(tpm+1)": np.log1p(linear).round(4),
        "log10(tpm+1)": np.log10(linear + 1).round(4),
        "log2(counts+1)": np.log2(counts + 1).round(4),
        "log2(normalized+1)": np.log2(normalized + 1).round(2),
    }


def test_every_unit_is_inferred_and_is_accepted_when_stated(forms):
    for unit, matrix in forms.items():
        assert str(resolve_unit("infer", matrix, Path("m"))) == unit
        assert str(resolve_unit(unit, matrix, Path("m"))) == unit
        assert str(resolve_unit(unit, matrix[:1], Path("m"))) == unit


@pytest.mark.parametrize(
    ("stated", "actual"),
    [
        ("tpm", "log2(tpm+1)"),
        ("tpm", "log2(tpm+0.001)"),
        ("log2(tpm+1)", "tpm"),
        ("log2(tpm+1)", "log2(tpm+0.001)"),
        ("log2(tpm+0.001)", "log2(tpm+1)"),
        ("log2(tpm+1)", "ln(tpm+1)"),
        ("ln(tpm+1)", "log2(tpm+1)"),
        ("log2(tpm+1)", "log2(counts+1)"),
        ("tpm", "counts"),
        ("fpkm", "counts"),
        ("normalized", "counts"),
        ("counts", "tpm"),
        ("counts", "fpkm"),
    ],
)
def test_a_contradicted_unit_is_refused_with_the_one_that_fits(forms, stated, actual):
    with pytest.raises(InputError) as refusal:
        resolve_unit(stated, forms[actual], Path("m"))
    assert f"suggest `unit: {actual}`" in str(refusal.value)


def test_part_of_a_tpm_matrix_is_not_taken_for_counts(forms):
    part = forms["tpm"][:, :2000] / 10  # As with 120,000 transcripts, many are under one in a million.
    with pytest.raises(InputError, match="under half a read"):
        resolve_unit("counts", part, Path("m"))
    deep = np.where(forms["counts"] > 0, forms["counts"] * 1.0371, 0.2)
    for estimated in (deep, forms["counts"][:, :2000] * 1.0371):
        assert str(resolve_unit("counts", estimated, Path("m"))) == "counts"


def test_logs_with_three_decimals_are_read_below_silent_genes(tmp_path):
    (tmp_path / "m.tsv").write_text("gene\tA\tB\n" + "".join(f"G{n}\t-9.966\t-9.966\n" for n in range(70)))
    np.testing.assert_allclose(read_text_matrix(tmp_path / "m.tsv").values, -9.966)


def test_z_scores_are_refused_under_another_unit(forms):
    logs = forms["log2(tpm+1)"]
    with pytest.raises(InputError, match="unit: zscore"):
        resolve_unit("log2(tpm+1)", (logs - logs.mean(0)) / (logs.std(0) + 1e-9), Path("m"))


def test_units_are_read_however_they_are_spelled():
    spellings = ["RPKM", "Log2(TPM + 1)", "log1p(counts)", "log2(norm_count+1)"]
    assert [str(parse_unit(text)) for text in spellings] == [
        "fpkm",
        "log2(tpm+1)",
        "ln(counts+1)",
        "log2(normalized+1)",
    ]
    with pytest.raises(InputError, match="not known"):
        parse_unit("log(tpm+1)")


def test_tpm_fpkm_and_their_logs_reach_one_scale(tmp_path):
    linear = tpm("ABC")
    expected = unlabelled(tmp_path, linear)
    np.testing.assert_allclose(values(expected), np.log2(linear + 1).loc[sorted(GENES)], atol=1e-4)
    for unit, matrix in {"fpkm": linear * [0.3, 0.5, 2], "log2(tpm+0.001)": np.log2(linear + 0.001)}.items():
        assert_same(unlabelled(tmp_path, matrix, unit=unit), expected, tolerance=1e-4)
    inferred = unlabelled(tmp_path, np.log2(linear + 1), unit="infer")
    assert (inferred.unit, inferred.inferred, inferred.scale) == ("log2(tpm+1)", True, "tpm")


def test_counts_become_tpm_with_lengths_and_cpm_without(tmp_path):
    lengths = pd.Series(np.linspace(500, 9000, len(GENES)), GENES)
    counts = tpm("ABC").mul(lengths, axis=0).round().rename_axis("gene")
    files = cohort(tmp_path, matrix=counts, unit="counts")
    found = read_samples(files, dataclasses.replace(index(), lengths=lengths.to_dict()))
    assert_same(found, unlabelled(tmp_path / "tpm", tpm("ABC")), tolerance=1e-3)
    assert (found.scale, read_samples(files, index()).scale) == ("tpm", "cpm")


def test_one_abundant_small_rna_leaves_other_genes_alone(tmp_path):
    clean = tpm("AB")
    swamped = clean * [0.6, 1]
    swamped.loc["MIR6723"] = [4e5, 0]
    found = values(unlabelled(tmp_path, swamped)).drop("MIR6723")
    np.testing.assert_allclose(found, values(unlabelled(tmp_path, clean)), atol=1e-4)


def test_a_partial_matrix_keeps_its_scale(tmp_path):
    partial = tpm("AB").iloc[25:50]
    found = unlabelled(tmp_path, partial)
    assert (found.scale, found.rescaled) == ("tpm", False)
    np.testing.assert_allclose(values(found), np.log2(partial + 1).sort_index(), atol=1e-4)


def test_partial_counts_lose_their_depth(tmp_path):
    counts = tpm("A").iloc[35:].round().assign(B=lambda frame: 3 * frame["A"])
    found = unlabelled(tmp_path, counts, unit="counts")
    assert found.scale == "panel"
    np.testing.assert_allclose(values(found)["A"], values(found)["B"], atol=1e-5)
