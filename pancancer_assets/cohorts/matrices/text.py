"""Read a delimited matrix of any size.

CSV parsers pay for each column of each chunk, which ruins them on thousands of columns. So the values of
a block of lines are handed to Arrow as one long column, on worker threads, while this thread inflates
the next block. A block that is not plain numbers goes through `Layout.parse`, which explains its faults.
"""

import itertools
import os
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from pancancer_assets.cohorts.matrices.layout import GCT_HEAD_ROWS, Block, Layout
from pancancer_assets.cohorts.matrices.matrix import Labelled, require_size
from pancancer_assets.cohorts.readers.files import (
    MAX_LINE_BYTES,
    decode,
    open_bytes,
    open_with_position,
    require_text,
)
from pancancer_assets.cohorts.readers.sheets import HEAD_ROWS, find_delimiter, split_rows
from pancancer_assets.errors import InputError

BLOCK_BYTES = 4 * 2**20
_PROBE_BYTES = 32 * 2**20


def read_text_matrix(path: Path) -> Labelled:
    with open_bytes(path) as stream:
        blocks = _line_blocks(stream, path)
        lines = next(blocks)
        while len(lines) < 5 and (more := next(blocks, None)):
            lines += more
        # GEO's series matrix has its table below lines that start with "!".
        start = next((at for at, line in enumerate(lines) if line.strip() and not line.startswith(b"!")), 0)
        rows = GCT_HEAD_ROWS if lines and lines[start].startswith(b"#1.3") else HEAD_ROWS
        head = [decode(line) for line in lines[start : start + rows]]
        delimiter = find_delimiter(head)
        layout = Layout.of(list(split_rows(head, delimiter, path, start + 1)), path)
        _refuse_if_too_long(path, len(layout.values))
        body = itertools.chain([lines[layout.lines_above :]], blocks)
        ids: list[list[str]] = []
        values = np.empty((0, len(layout.values)), np.float32)
        for block_ids, block in _parse_in_parallel(body, layout, delimiter):
            ids += block_ids
            require_size(path, len(ids), values.shape[1])
            # Growing in place remaps the pages, where joining blocks would hold the matrix twice.
            values.resize((len(ids), values.shape[1]), refcheck=False)
            values[len(ids) - len(block) :] = block
    return layout.label(ids, values)


def _refuse_if_too_long(path: Path, width: int) -> None:
    """Count the lines at the start of the file and project the rest, which takes a second or two."""
    size = path.stat().st_size
    with open_with_position(path) as (stream, position):
        marks = [(0, 0)]
        while marks[-1][0] < _PROBE_BYTES and (data := stream.read(BLOCK_BYTES)):
            marks.append((position(), marks[-1][1] + data.count(b"\n")))
            require_size(path, marks[-1][1] - HEAD_ROWS, width)
    # The first rows are often silent genes, which compress far better than the rest.
    (start, rows_before), (end, rows) = next(mark for mark in marks if 2 * mark[0] >= marks[-1][0]), marks[-1]
    if start < end < size:
        require_size(path, rows + int(0.8 * (size - end) * (rows - rows_before) / (end - start)), width)


def _line_blocks(stream: BinaryIO, path: Path) -> Iterator[list[bytes]]:
    data = stream.read(BLOCK_BYTES)
    require_text(data, path)
    while more := stream.read(BLOCK_BYTES):
        end = (data.rfind(b"\n") if b"\n" in data else data.rfind(b"\r", 0, -1)) + 1
        if end:
            yield data[:end].splitlines()
        data = data[end:] + more
        if len(data) > MAX_LINE_BYTES:
            raise InputError(f"{path}: a line is longer than the limit of {MAX_LINE_BYTES // 2**20} MB.")
    yield data.splitlines()


def _parse_in_parallel(blocks: Iterator[list[bytes]], layout: Layout, delimiter: str) -> Iterator[Block]:
    workers = min(os.cpu_count() or 1, 4)
    pending: deque[Future[Block]] = deque()
    first_line = layout.lines_above + 1
    with ThreadPoolExecutor(workers) as pool:
        for lines in blocks:
            pending.append(pool.submit(_parse, lines, first_line, layout, delimiter))
            first_line += len(lines)
            if len(pending) > workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


def _parse(lines: list[bytes], first_line: int, layout: Layout, delimiter: str) -> Block:
    if plain := _parse_plain(lines, layout, delimiter.encode()):
        return plain
    return layout.parse(list(split_rows(map(decode, lines), delimiter, layout.path, first_line)))


def _parse_plain(lines: list[bytes], layout: Layout, delimiter: bytes) -> Block | None:
    """Rows whose values are adjacent and are nothing but numbers, or None."""
    lead, width = layout.values[0], len(layout.values)
    trail = len(layout.header) - lead - width
    if layout.values[-1] != lead + width - 1:
        return None
    ids, runs = [], []
    for line in lines:
        if not line.lstrip(delimiter + b' "'):
            continue
        *before, run = line.split(delimiter, lead)
        run, *after = run.rsplit(delimiter, trail)
        if len(before) + len(after) < lead + trail or run.count(delimiter) != width - 1:
            return None
        labels = [*before, *after]
        ids.append(
            [decode(labels[at if at < lead else at - width]).strip().strip('"').strip() for at in layout.ids]
        )
        runs.append(run)
    # Joined files repeat their header, which passes for values if samples are named by numbers.
    if not runs or any(row[0] == layout.header[layout.ids[0]] != "" for row in ids):
        return None
    column = b"\n".join([*runs, b""]).translate(bytes.maketrans(delimiter, b"\n"))
    try:
        table = csv.read_csv(
            pa.BufferReader(column),
            csv.ReadOptions(column_names=["value"], use_threads=False),
            csv.ParseOptions(delimiter="\t", ignore_empty_lines=False),
            csv.ConvertOptions(column_types={"value": pa.float32()}, decimal_point=layout.mark),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(runs) * width:
        return None
    return ids, table["value"].to_numpy().reshape(len(runs), width)
