"""Which rows and columns of a sheet are the matrix, and which are titles and labels."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pancancer_assets.cohorts.genes.index import ID_COLUMNS, SYMBOL_COLUMNS
from pancancer_assets.cohorts.matrices.matrix import Labelled, require_size
from pancancer_assets.cohorts.readers.cells import (
    decimal_mark,
    examples,
    is_gap,
    is_number,
    name_key,
    to_numbers,
)
from pancancer_assets.cohorts.readers.sheets import Row, aligned_header, is_note
from pancancer_assets.cohorts.record import Record
from pancancer_assets.errors import InputError

_IDS = {*SYMBOL_COLUMNS, *ID_COLUMNS, "description", "sample", "sample_id", "patient", "patient_id"}
_ANNOTATION = re.compile(
    r"((gene|tx|transcript|exon|exonic|cds|seq|feature|eff|effective|chr|chrom)_?)?"
    r"(length|len|width|size|chr|chrom|chromosome|seqnames|start|end|stop|strand|(bio)?type|gc_content)"
    r"(_(bp|kb|name|pos|position))?|.*transcript_id(_s)?|entrez\w*|ncbi_\w+|hgnc_id"
    r"|base_?mean|ave_?expr|log2?_?(fc|fold_?change)|lfcse|stat|(adj_)?[pq]_?val(ue)?|p_?adj|fdr"
    r"|(.*_)?(detection(_p(_?val(ue)?)?)?(_\d+)?|abs_call|conf_(lo|hi)|ci_(lower|upper)_bound)|.+_call"
    r"|coverage|(pme|posterior)_\w+"
)
_PROBED_COLUMNS = 50
GCT_HEAD_ROWS = 1000
"""GCT 1.3 may describe its samples in hundreds of rows."""

Block = tuple[list[list[str]], np.ndarray]
"""Some rows: the ids of each, and their values."""


def split_columns(header: Sequence[str], is_text: Sequence[bool]) -> tuple[list[int], list[int]]:
    """The positions of the columns that hold ids, and of those that hold values."""
    keys = [name_key(name) for name in header]
    labels = [at for at, key in enumerate(keys) if key in _IDS or _ANNOTATION.fullmatch(key) or is_text[at]]
    ids = [
        at for at in labels if keys[at] in _IDS or (at == labels[0] and not _ANNOTATION.fullmatch(keys[at]))
    ]
    # An unnamed column of numbers counts the rows, unless there are no other ids: then they are Entrez's.
    ids = ids or [0]
    taken = {*labels, *ids}
    named = [at for at, name in enumerate(header) if name and at not in taken] or [0, -1]
    return ids, [at for at in range(named[0], named[-1] + 1) if at not in taken]


@dataclass(frozen=True)
class Layout:
    """What the first rows of a sheet say about all of it."""

    path: Path
    lines_above: int
    header: list[str]
    ids: list[int]
    values: list[int]
    mark: str
    second_header: list[str]

    @classmethod
    def of(cls, head: Sequence[Row], path: Path) -> Self:
        start = _header_position([cells for _, cells in head])
        if start is None:
            raise InputError(f"{path}: expected a header, and rows of a gene or sample with its values.")
        line, header = head[start]
        annotation_columns, annotation_rows = _gct_annotations(head, path)
        start += annotation_rows
        words = head[start + 1][1] if _is_second_header([cells for _, cells in head[start + 1 :]]) else []
        start += bool(words)
        if (
            len(set(words[1:]) - {""}) > 1 and 2 * len(set(header)) <= len(header) + 2
        ):  # A column per measure.
            header = [" ".join(names).strip() for names in zip(header, ["", *words[1:]], strict=False)]
        body = [cells for _, cells in head[start + 1 :]]
        header = aligned_header((line, header), body, path)
        require_size(path, len(body), len(header))
        if _is_data(header):
            raise InputError(f"{path}, line {line}: numbers where the header should be. Add a row of names.")
        columns = [
            [cells[at] for cells in body if at < len(cells)] for at in range(len(header))[:_PROBED_COLUMNS]
        ]
        is_text = [_is_text(cells) for cells in columns] + [False] * (len(header) - len(columns))
        is_text[-1] = _is_text([cells[-1] for cells in body if len(cells) == len(header)])
        if annotation_columns:
            is_text[: annotation_columns + 1] = [True] * (annotation_columns + 1)
        ids, values = split_columns(header, is_text)
        if not values:
            raise InputError(
                f"{path}, line {line}: no column of numbers below this header. Is it the matrix?"
            )
        for at in ids[1:] if is_text[ids[0]] else []:
            if (
                name_key(header[at]) in SYMBOL_COLUMNS
                and at < len(columns)
                and any(map(is_number, columns[at][:1]))
                and not is_text[at]
            ):
                raise InputError(
                    f"{path}, line {line}: column {header[at]!r} holds values, so the names are out of "
                    "step with their columns. Give every column one name."
                )
        probe = [cell for at in values if at < len(columns) for cell in columns[at]]
        return cls(path, head[start][0], header, ids, values, decimal_mark(probe, str(path)), words)

    def parse(self, rows: Sequence[Row]) -> Block:
        """Any rows, a cell at a time. What cannot be read is named."""
        rows = [row for row in rows if row[1] != self.header and not is_note(row[1])]
        for line, cells in rows:
            if len(cells) <= self.values[-1] or any(cells[len(self.header) :]):
                raise InputError(
                    f"{self.path}, line {line}: {len(cells)} cells under a header of {len(self.header)}. "
                    "Check that the file is complete, and that no value holds the delimiter."
                )

        def place(position: int) -> str:
            row, column = divmod(position, len(self.values))
            return f"{self.path}, line {rows[row][0]}, column {self.header[self.values[column]]!r}"

        text = pd.Series([cells[at] for _, cells in rows for at in self.values], dtype=object)
        mark = self.mark
        if mark == "." and any("," in cell for cell in text):
            mark = decimal_mark(text, place(0))  # The first rows may have held only whole numbers.
        values = to_numbers(text, mark, place).to_numpy(np.float32).reshape(len(rows), len(self.values))
        return [[cells[at] if at < len(cells) else "" for at in self.ids] for _, cells in rows], values

    def label(self, ids: Sequence[Sequence[str]], values: np.ndarray) -> Labelled:
        table = labelled(self.path, values, ids, self.header, self.ids, self.values)
        if self.second_header:
            table.record.add(
                self.path, "rows", "dropped", f"a second header of {examples(self.second_header[1:])}"
            )
        return table


def labelled(
    path: Path,
    values: np.ndarray,
    ids: Sequence[Sequence[str]],
    header: list[str],
    id_at: list[int],
    value_at: list[int],
) -> Labelled:
    """The values under their ids and names, with a record of the columns that are neither."""
    record = Record()
    for at in sorted({*range(len(header))} - {*id_at, *value_at}):
        record.add(path, "columns", "unused", header[at] or f"column {at + 1}")
    columns, other_ids = [header[at] for at in value_at], ["|".join(row[1:]) for row in ids]
    return Labelled(path, values, [row[0] for row in ids], columns, other_ids, header[id_at[0]], record)


def _is_second_header(body: Sequence[Sequence[str]]) -> bool:
    """A row of a few repeated words above the numbers, such as Firehose's `normalized_count`."""
    if len(body) < 2 or len(body[0]) < 3:
        return False
    words = body[0][1:]
    return 2 * len(set(words)) <= len(words) and _is_text(words) and not _is_text(body[1][1:])


def _is_text(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_gap(cell)]
    return 2 * sum(map(is_number, filled)) < len(filled)


def _header_position(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row that is about as full as the data, which titles and comments are not."""
    filled = [sum(map(bool, cells)) + (not cells[0]) for cells in rows]
    first = 2 if rows and rows[0][0] in ("#1.2", "#1.3") else 0  # GCT has a version and a shape.
    for at in range(first, len(rows) - 1):
        is_comment = rows[at][0].startswith("#") and _is_text(rows[at + 1][1:_PROBED_COLUMNS])
        if filled[at] >= max(2, 0.6 * max(filled)) and not is_comment:
            return at
    return None


def _gct_annotations(head: Sequence[Row], path: Path) -> tuple[int, int]:
    """How many columns describe the genes, and how many rows the samples. GCT 1.3 states both."""
    if head[0][1][0] != "#1.3":
        return 0, 0
    line, shape = head[1]
    counts = [int(cell) for cell in shape[:4] if cell.isdecimal()]
    if len(counts) < 4 or counts[2] >= len(head[2][1]) - 1 or counts[3] >= len(head) - 3:
        raise InputError(
            f"{path}, line {line}: expected GCT 1.3's four counts, and values by line {head[-1][0]}."
        )
    return counts[2], counts[3]


def _is_data(header: Sequence[str]) -> bool:
    """Samples may be named by whole numbers, but not by fractions, nor below a gene's id."""
    fractions = any(re.search(r"[.,]\d*[1-9]", name) for name in header[1:])
    return all(map(is_number, header[1:])) and (fractions or header[0].startswith(("ENSG", "N_unmapped")))
