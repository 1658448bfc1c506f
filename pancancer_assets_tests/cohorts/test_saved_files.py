"""Files as people save them give the same tables, or a message that names the cause."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pancancer_assets.cohorts.genes.index import GeneIndex
from pancancer_assets.cohorts.matrices import matrix as limits
from pancancer_assets.cohorts.matrices import text
from pancancer_assets.cohorts.matrices.read import read_matrix
from pancancer_assets.cohorts.readers import sheets
from pancancer_assets.cohorts.readers.cells import column_numbers
from pancancer_assets.errors import InputError
from pancancer_assets_tests.cohorts.builders import (
    assert_same,
    for_mortality,
    index,
    save,
    sheet,
    tpm,
    unlabelled,
)

CLINICAL = sheet(age=[55, 61.5, 70, 44, 39, 80], remark="seen, well; again")
MATRIX = tpm(CLINICAL["sample"]).reset_index()


def written(frame, **options):
    return frame.to_csv(**{"index": False, "sep": "\t"} | options)


def workbook(frame):
    with pd.ExcelWriter(buffer := io.BytesIO()) as book:
        pd.DataFrame({"Notes": ["from the registry"]}).to_excel(book, sheet_name="About", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    return buffer.getvalue()


HABITS = {
    "commas.csv": lambda f: written(f, sep=","),
    "semicolons.csv": lambda f: written(f, sep=";"),
    "decimal_commas.csv": lambda f: written(f, sep=";", decimal=","),
    "quoted_decimal_commas.csv": lambda f: written(f, sep=",", decimal=","),
    "all_quoted.csv": lambda f: written(f, sep=",", quoting=csv.QUOTE_ALL),
    "bom_crlf.txt": lambda f: "\ufeff" + written(f, lineterminator="\r\n"),
    "cr.txt": lambda f: written(f, lineterminator="\r"),
    "title.tsv": lambda f: "Table S1, patients\nExported\t2024\n\n" + written(f),
    "comments.tsv": lambda f: "# made by a pipeline\n" + written(f),
    "empty_rows.tsv": lambda f: written(f).replace("\n", "\n\n", 3) + "\t" * (f.shape[1] - 1) + "\n",
    "padded.tsv": lambda f: written(f).replace("\t", " \t "),
    "trailing_delimiter.tsv": lambda f: written(f).replace("\n", "\t\n"),
    "upper_case.TSV": lambda f: written(f.rename(columns=str.upper)),
    "totals.tsv": lambda f: written(f) + "\t".join(["Total", *["1000000"] * (f.shape[1] - 1)]),
    "row_numbers.csv": lambda f: written(f, sep=",", index=True),
    "r_row_names.tsv": lambda f: written(f.set_index(f.columns[0]), index=True, index_label=False),
    "reversed.tsv": lambda f: written(f.iloc[::-1, ::-1]),
    "book.xlsx": workbook,
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing(tmp_path, habit):
    paths = {}
    for name, frame in {"clinical": CLINICAL, "expression": MATRIX}.items():
        content, paths[name] = HABITS[habit](frame), tmp_path / f"{name}_{habit}"
        paths[name].write_bytes(content if isinstance(content, bytes) else content.encode())
    assert_same(for_mortality(tmp_path, **paths), for_mortality(tmp_path, CLINICAL))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("m.tsv", b"", "empty"),
        ("m.tsv", written(MATRIX).encode("utf-16"), "not UTF-8"),
        ("m.tsv", written(MATRIX).replace("S1", "é").encode("latin-1"), "not UTF-8"),
        ("m.tsv", written(MATRIX).encode()[:-40], "line 61: 3 cells under a header of 7"),
        ("m.tsv", written(MATRIX, header=False).encode(), "numbers where the header should be"),
        ("m.tsv", written(MATRIX[:0]).encode(), "expected a header"),
        ("m.tsv", b"gene\tA\tB\nGENE1\t1\t2\nGENE2\t3\t4\nGENE3\t5\t#DIV/0!", "line 4, column 'B'"),
        ("m.tsv", b"gene\tA\tB\nGENE1\t1\t2\nGENE2\t3\tinf", "'GENE2' is infinite in sample 'B'"),
        ("m.tsv", b"gene\tA\tB\nGENE1\t1,234\t2\nGENE2\t3\t4", "thousands separator"),
        ("m.tsv.gz", gzip.compress(written(MATRIX).encode())[:-30], "cannot be read"),
        ("m.tsv.zst", b"gene\tA", "cannot be read"),
        ("m.xlsx", b"gene\tA", "cannot be read"),
        ("m.parquet", b"gene\tA", "cannot be read"),
        ("m.h5ad", b"gene\tA", "cannot be read"),
        ("m.tar.gz", gzip.compress(b"gene\tA"), "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_matrix_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as refusal:
        unlabelled(tmp_path, None, expression=tmp_path / name)
    assert str(tmp_path / name) in str(refusal.value)


def test_an_unclosed_quote_does_not_swallow_patients(tmp_path):
    (tmp_path / "c.tsv").write_text(written(CLINICAL).replace("seen", '"seen', 1))
    with pytest.raises(InputError, match="line 2: a quote is never closed"):
        for_mortality(tmp_path, tmp_path / "c.tsv", tpm(CLINICAL["sample"]))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.lists(st.integers(0, 10**9), min_size=1, max_size=8),
    st.sampled_from([("", "."), ("", ","), (",", "."), (".", ","), ("\u00a0", ","), ("'", ".")]),
)
def test_numbers_are_read_in_any_locale(cents, marks):
    spelling = str.maketrans({",": marks[0], ".": marks[1]})
    cells = pd.Series([f"{value / 100:,.2f}".translate(spelling) for value in cents])
    np.testing.assert_allclose(column_numbers(cells, "sheet"), np.array(cents) / 100)


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_blocks_of_any_size_agree_with_pandas(tmp_path, monkeypatch, ending):
    frame = tpm([f"S{number}" for number in range(40)]).mask(lambda values: values < 1)
    path = save(frame, tmp_path / "m.tsv.gz", na_rep="NA", lineterminator=ending)
    for size in (97, 1000, 5000):
        monkeypatch.setattr(text, "BLOCK_BYTES", size)
        found = read_matrix(path, index())
        assert found.genes == frame.index.tolist()
        np.testing.assert_array_equal(
            found.values.T, pd.read_csv(path, sep="\t", index_col=0).astype("float32")
        )


def test_an_oversized_matrix_is_refused_from_its_start(tmp_path, monkeypatch):
    path = save(pd.concat([tpm("ABCDEF")] * 200), tmp_path / "m.tsv")
    monkeypatch.setattr(limits, "MAX_VALUES", 30_000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 10_000)
    monkeypatch.setattr(text, "_PROBE_BYTES", 50_000)
    monkeypatch.setattr(text, "_parse", None)
    with pytest.raises(InputError, match="past the limits of 30,000 values"):
        read_matrix(path, GeneIndex())


@pytest.mark.parametrize("name", ["c.tsv", "c.tsv.gz"])
def test_an_oversized_sheet_is_refused(tmp_path, name):
    path = save(pd.concat([CLINICAL] * 500), tmp_path / name)
    with pytest.raises(InputError, match="past the limit"):
        sheets.read_sheet(path, {"sample"}, max_bytes=20_000)
