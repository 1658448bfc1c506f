import os

import pytest

from pancancer_assets.errors import InputError
from pancancer_assets.lake import digests


def test_an_edit_that_keeps_size_and_date_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "REMEMBER_ABOVE_BYTES", 0)
    monkeypatch.setattr(digests, "CLOCK_GRAIN_SECONDS", 0)
    hasher, file, edited = digests.Digests(tmp_path / "memory"), tmp_path / "a.tsv", tmp_path / "b.tsv"
    file.write_text("alive")
    edited.write_text("dead!")
    os.utime(edited, ns=(file.stat().st_atime_ns, file.stat().st_mtime_ns))
    before = hasher.of_input(file)
    file.touch()
    assert hasher.of_input(file) == before
    edited.replace(file)
    assert hasher.of_input(file) != before


def test_a_folder_counts_by_its_names_and_contents(tmp_path):
    hasher, folder = digests.Digests(tmp_path / "memory"), tmp_path / "counts"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "one.tsv").write_text("1")
    before = hasher.of_input(folder)
    (folder / ".DS_Store").write_text("x")
    assert hasher.of_input(folder) == before
    (folder / "deep" / "one.tsv").rename(folder / "deep" / "two.tsv")
    assert hasher.of_input(folder) != before


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.tsv"):
        digests.Digests(tmp_path).of_input(tmp_path / "absent.tsv")
