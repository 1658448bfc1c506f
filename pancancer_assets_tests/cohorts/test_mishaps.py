"""A clean study, after any ordinary mishaps to its files, gives the clean result or a refusal."""

import contextlib
import csv
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pancancer_assets.errors import InputError
from pancancer_assets_tests.cohorts.builders import GENES, assert_same, for_response, hgnc, tpm
from pancancer_assets_tests.cohorts.test_mutations import maf

PATIENTS = 40


@dataclass
class Files:
    """Three tables, how each is saved, and what then happens to its text."""

    expression: pd.DataFrame
    clinical: pd.DataFrame
    mutations: pd.DataFrame
    options: dict = field(default_factory=dict)
    edits: list = field(default_factory=list)

    @classmethod
    def clean(cls):
        random = np.random.default_rng(0)
        samples = [f"S{number:02}" for number in range(1, PATIENTS + 1)]
        responds = np.arange(PATIENTS) % 3 == 0
        death = np.ceil(random.exponential(np.where(responds, 3000, 300)))
        followed = random.integers(700, 1100, PATIENTS)
        clinical = {
            "sample": samples,
            "patient": [f"P{number:02}" for number in range(PATIENTS)],
            "sex": random.choice(["male", "female"], PATIENTS),
            "stage": random.choice(["II", "III", "IV"], PATIENTS),
            "os_days": np.minimum(death, followed).astype(int),
            "os_event": (death <= followed).astype(int),
            "response": np.where(responds, "PR", "PD"),
        }
        calls = maf(list(np.repeat(samples[:30], 2)), Hugo_Symbol=GENES)
        return cls(tpm(samples).reset_index(), pd.DataFrame(clinical), calls)

    def read(self):
        with tempfile.TemporaryDirectory() as folder:
            paths = {name: Path(folder, f"{name}.txt") for name in ("expression", "clinical", "mutations")}
            for name, path in paths.items():
                text = getattr(self, name).to_csv(
                    **{"sep": "\t", "index": False} | self.options.get(name, {})
                )
                for table, edit in self.edits:
                    text = edit(text) if table == name else text
                path.write_bytes(text.encode())
            return for_response(Path(folder), cancer_type="melanoma", **paths)


def edited(table, change):
    return lambda files: setattr(files, table, change(getattr(files, table)))


def saved(table, **options):
    return lambda files: files.options.setdefault(table, {}).update(options)


def retyped(table, edit):
    return lambda files: files.edits.append((table, edit))


def relabelled(name, labels):
    return edited("clinical", lambda t: t.assign(**{name: t[name].map(lambda cell: labels.get(cell, cell))}))


def first_rows(table, name, value):
    return edited(table, lambda t: t.assign(**{name: [value] * 2 + list(t[name][2:])}))


def with_normals(label):
    def add(files):
        samples = list(files.clinical["sample"][:PATIENTS])
        normals = files.clinical[:PATIENTS].assign(sample=[f"A{n}" for n in range(PATIENTS)])
        matrix = tpm(normals["sample"], seed=1).set_axis(files.expression.index[: len(GENES)])
        files.expression = pd.concat([files.expression, matrix], axis=1)
        files.clinical = pd.concat([files.clinical, normals], ignore_index=True)
        if label:
            files.clinical["sample_type"] = np.where(files.clinical["sample"].isin(samples), "Tumor", label)

    return add


def as_dates(form):
    def change(table):
        start = pd.Timestamp("2015-01-05")
        end = (start + pd.to_timedelta(table["os_days"], "D")).dt.strftime(form)
        dates = {"date_of_death": end.where(table["os_event"] == 1), "date_of_last_contact": end}
        return table.drop(columns="os_days").assign(date_of_diagnosis=start.strftime(form), **dates)

    return edited("clinical", change)


def r_row_names(table, pad):
    def write(files):
        frame = getattr(files, table)
        setattr(files, table, frame.set_index(frame.columns[0]))
        saved(table, index=True, index_label=False)(files)
        if pad:
            retyped(table, lambda text: text.replace("\n", files.options[table].get("sep", "\t") + "\n", 1))(
                files
            )

    return write


def shuffled(cells):
    return np.random.default_rng(3).permutation(cells)


def numbers(table):
    return np.random.default_rng(4).integers(500, 90_000, len(table))


ENSEMBL = dict(hgnc()[["symbol", "ensembl_gene_id"]].to_numpy())
# A study gets at most one mishap of each group, in this order. Those of the first dictionary lose nothing.
HARMLESS = {
    "samples": {"normals": with_normals("NAT")},
    "times": {
        "iso": as_dates("%Y-%m-%d"),
        "european": as_dates("%d.%m.%Y"),
        "american": as_dates("%m/%d/%Y"),
    },
    "events": {
        "words": relabelled("os_event", {0: "Alive", 1: "Died of disease"}),
        "cbioportal": relabelled("os_event", {0: "0:LIVING", 1: "1:DECEASED"}),
    },
    "responses": {"in full": relabelled("response", {"PR": "partial response", "PD": "PROGRESSIVE DISEASE"})},
    "stages": {"prefixed": relabelled("stage", {"II": "pIIA", "III": "Stage 3", "IV": "IV M1c"})},
    "ids": {
        "renamed": edited("clinical", lambda t: t.rename(columns={"sample": "RNA library"})),
        "decoy": edited("clinical", lambda t: t.assign(sample_name=[f"tube {n}" for n in range(len(t))])),
    },
    "genes": {
        "ensembl": edited("expression", lambda t: t.assign(gene=t["gene"].map(ENSEMBL) + ".4")),
        "lower case": edited("expression", lambda t: t.assign(gene=t["gene"].str.lower())),
    },
    "columns": {
        "known": edited("expression", lambda t: t.assign(gene_length=numbers(t), biotype="coding")),
        "unknown": edited("expression", lambda t: t.assign(span=numbers(t))),
    },
    "rows": {
        "copied genes": edited("expression", lambda t: pd.concat([t, t[40:]])),
        "copied patients": edited("clinical", lambda t: pd.concat([t, t[:5]])),
        "copied calls": edited("mutations", lambda t: pd.concat([t, t[:9]])),
        "sorted": edited("clinical", lambda t: t.sort_values("sex")),
    },
    "calls": {
        "filtered": edited(
            "mutations", lambda t: pd.concat([t, t.assign(Start_Position=7777, FILTER="germline")])
        ),
        "not somatic": edited(
            "mutations", lambda t: pd.concat([t, t.assign(Chromosome=2, Mutation_Status="LOH")])
        ),
        "vep": edited("mutations", lambda t: t.replace("Missense_Mutation", "missense_variant")),
    },
    "matrix header": {"short": r_row_names("expression", False), "padded": r_row_names("expression", True)},
    "clinical header": {"short": r_row_names("clinical", False)},
    **{
        f"{table} as saved": {
            "commas": saved(table, sep=","),
            "semicolons": saved(table, sep=";", decimal=","),
            "quoted": saved(table, quoting=csv.QUOTE_NONNUMERIC),
            "windows": retyped(table, lambda text: "\ufeff" + text.replace("\n", "\r\n")),
            "title": retyped(table, lambda text: "Table S1\n\n" + text + "\n\n"),
        }
        for table in ("expression", "clinical", "mutations")
    },
}
HARMFUL = {
    "samples": {"untyped normals": with_normals(None), "odd normals": with_normals("margin")},
    "times": {
        "no unit": edited("clinical", lambda t: t.rename(columns={"os_days": "os_time"})),
        "blank for the living": edited(
            "clinical", lambda t: t.assign(os_days=t["os_days"].where(t["os_event"] == 1))
        ),
    },
    "events": {
        "reversed": relabelled("os_event", {0: 1, 1: 0}),
        "one and two": relabelled("os_event", {0: 1, 1: 2}),
        "blank for the living": relabelled("os_event", {0: ""}),
        "nine": first_rows("clinical", "os_event", 9),
    },
    "responses": {"typed wrongly": first_rows("clinical", "response", "PRR")},
    "ids": {
        "zeros lost": edited("clinical", lambda t: t.assign(sample=t["sample"].str.replace("S0", "S"))),
        "rival": edited("clinical", lambda t: t.assign(sample_id=t["sample"], sample=shuffled(t["sample"]))),
    },
    "genes": {
        "probes": edited("expression", lambda t: t.assign(gene=np.arange(len(t)) + 30)),
        "ids out of step": edited("expression", lambda t: t.assign(gene_id=shuffled(t["gene"].map(ENSEMBL)))),
    },
    "columns": {
        "one sorted alone": edited("expression", lambda t: t.assign(S07=shuffled(t["S07"]))),
        "one logged": edited("expression", lambda t: t.assign(S07=np.log2(t["S07"] + 1))),
        "logged": edited("expression", lambda t: t.assign(**np.log2(t.drop(columns="gene") + 1))),
    },
    "calls": {
        "odd class": first_rows("mutations", "Variant_Classification", "aa change"),
        "zeros lost": edited("mutations", lambda t: t.replace("^S0", "S", regex=True)),
    },
    "clinical header": {"padded": r_row_names("clinical", True)},
}
MISHAPS = {group: HARMLESS[group] | HARMFUL.get(group, {}) for group in HARMLESS}


@cache
def clean():
    return Files.clean().read()


def assert_clean_after(mishaps):
    files = Files.clean()
    for group in MISHAPS:
        if group in mishaps:
            MISHAPS[group][mishaps[group]](files)
    found = files.read()
    assert_same(found, clean(), tolerance=1e-5)
    pd.testing.assert_frame_equal(found.variants, clean().variants)


def some_of(groups):
    return st.fixed_dictionaries({}, optional={group: st.sampled_from([*groups[group]]) for group in groups})


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(some_of(HARMLESS))
def test_mishaps_that_lose_nothing_give_the_clean_result(mishaps):
    assert_clean_after(mishaps)


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(some_of(HARMLESS), st.sampled_from([(group, name) for group in HARMFUL for name in HARMFUL[group]]))
def test_any_mishaps_give_the_clean_result_or_a_refusal(harmless, harmful):
    with contextlib.suppress(InputError):
        assert_clean_after(harmless | dict([harmful]))


@pytest.mark.parametrize(("group", "name"), [(group, name) for group in HARMFUL for name in HARMFUL[group]])
def test_a_mishap_that_loses_something_is_refused(group, name):
    with pytest.raises(InputError):
        assert_clean_after({group: name})
