"""Load a simulated gzipped TSV of 60,000 genes by 11,000 samples, beside pandas.read_csv."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Bench, Clock, Finding, at_most, speedup

GENES, SAMPLES = 60_000, 11_000
PANDAS_SHARE = 0.25


def run(bench: Bench) -> Iterator[Finding]:
    genes = bench.sized(GENES, 200)
    path = bench.inputs / f"matrix_{genes}x{SAMPLES}.tsv.gz"
    if not path.exists():
        bench.measure(write_matrix, path, genes)
    # On the whole file pandas needs over 10 GB. It reads the first rows, and its time is scaled up.
    rows = round(genes * PANDAS_SHARE)
    plain = bench.measure(with_pandas, path, rows).times(genes / rows)
    product = bench.measure(with_reader, path, rows)
    yield speedup(f"{genes:,} x {SAMPLES:,}, against pandas on {PANDAS_SHARE:.0%} of it", plain, product, 2)
    yield at_most("Peak memory, in float32 matrices", product.peak_gb / (4e-9 * genes * SAMPLES), 3, "x")
    yield Finding("Both read the same values", f"checksum {product.value}", met=plain.value == product.value)


def write_matrix(clock: Clock, path: Path, genes: int) -> None:
    """log2(TPM+0.001) to four decimals with three zeros in ten, as Xena's Toil matrix is written."""
    import numpy as np
    from isal import igzip

    random = np.random.default_rng(0)
    tpm = random.lognormal(1, 2.5, 100_000) * (random.random(100_000) > 0.3)
    cells = np.array([b"%.4f" % value for value in np.log2(tpm + 0.001)], object)
    unfinished = path.with_suffix(".part")
    path.parent.mkdir(parents=True, exist_ok=True)
    with igzip.open(unfinished, "wb", 1) as file:
        file.write(b"\t".join([b"gene", *(b"S%d" % sample for sample in range(SAMPLES))]) + b"\n")
        for gene in range(genes):
            file.write(b"\t".join([b"ENSG%011d" % gene, *random.choice(cells, SAMPLES).tolist()]) + b"\n")
    unfinished.rename(path)


def with_pandas(clock: Clock, path: Path, rows: int) -> int:
    import zlib

    import pandas as pd

    with clock():
        frame = pd.read_csv(path, sep="\t", index_col=0, nrows=rows)
    return zlib.crc32(frame.to_numpy("float32").tobytes())


def with_reader(clock: Clock, path: Path, rows: int) -> int:
    import zlib

    from pancancer_assets.cohorts.genes.index import GeneIndex
    from pancancer_assets.cohorts.matrices.read import read_matrix

    with clock():
        matrix = read_matrix(path, GeneIndex())
    return zlib.crc32(matrix.values.T[:rows].data)
