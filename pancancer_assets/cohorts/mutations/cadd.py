"""Give variants their CADD scores, from CADD's output for them or from its tabix-indexed files of all."""

from pathlib import Path

import pandas as pd

from pancancer_assets.cohorts.mutations.maf import LOCUS, MAX_MAF_BYTES, as_in_maf, build_in, chromosomes
from pancancer_assets.cohorts.readers.cells import column_numbers, name_key
from pancancer_assets.cohorts.readers.files import extension, read_lines, reading
from pancancer_assets.cohorts.readers.sheets import WORKBOOKS, read_sheet, require_column
from pancancer_assets.errors import InputError
from pancancer_assets.lake.digests import tabix_index

_KEYS = {"chromosome": "chrom", "position": "pos", "ref": "ref", "alt": "alt", "cadd_phred": "phred"}


def with_cadd(maf: pd.DataFrame, path: Path) -> pd.DataFrame:
    """`path` is one file, or a folder with several, such as those of substitutions and of indels."""
    files = sorted(path.glob("[!.]*.tsv.gz")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: holds no CADD file, whose name would end in .tsv.gz.")
    builds = {build_in(cell) for cell in maf["build"].unique()} - {None}
    for file in (file for file in files if extension(file) not in WORKBOOKS):
        build = build_in(next(read_lines(file, MAX_MAF_BYTES, whole=False)))
        if build and builds and builds != {build}:
            raise InputError(
                f"{file}: scored on {build}, but the MAF is on another build. Score it on the MAF's."
            )
    cadd = pd.concat([_scores(file, maf) for file in files]).groupby(LOCUS, as_index=False).max()
    loci = maf[LOCUS].astype(cadd[LOCUS].dtypes)
    scores = loci.merge(cadd, how="left", on=LOCUS)["cadd_phred"].set_axis(maf.index)
    if scores.isna().all():
        raise InputError(
            f"{path}: scores none of the MAF's variants. Both need the same positions and alleles."
        )
    return maf.assign(cadd_phred=scores.fillna(maf["cadd_phred"]))


def _scores(path: Path, maf: pd.DataFrame) -> pd.DataFrame:
    """The file's rows, with indels written as a MAF writes them."""
    if index := tabix_index(path):
        sheet = _rows_near(maf, path, index)
    else:
        sheet = read_sheet(path, _KEYS.values(), only_known=True, max_bytes=MAX_MAF_BYTES)
    cadd = pd.DataFrame({name: require_column(sheet, [key], path) for name, key in _KEYS.items()})
    written = column_numbers(cadd["position"], path), cadd["ref"].str.upper(), cadd["alt"].str.upper()
    loci = pd.DataFrame(list(map(as_in_maf, *written, strict=True)), cadd.index, LOCUS[1:]).astype(
        {"position": float}
    )
    return loci.assign(
        chromosome=chromosomes(cadd["chromosome"]), cadd_phred=column_numbers(cadd["cadd_phred"], path)
    )


def _rows_near(maf: pd.DataFrame, path: Path, index: Path) -> pd.DataFrame:
    """The rows at each variant's position and at the base before it, where CADD starts a deletion."""
    import pysam

    places = maf[LOCUS[:2]].dropna().drop_duplicates().sort_values(LOCUS[:2])
    with reading(path, ValueError), pysam.TabixFile(str(path), index=str(index)) as file:
        header = "".join(list(file.header)[-1:]).split("\t")
        kept = [at for at, name in enumerate(header) if name_key(name) in _KEYS.values()]
        contigs = dict(zip(chromosomes(pd.Series(file.contigs, dtype=object)), file.contigs, strict=True))
        rows = [
            [row[at] for at in kept]
            for chromosome, position in places.itertuples(index=False)
            if chromosome in contigs and position > 0
            for row in file.fetch(
                contigs[chromosome], max(int(position) - 2, 0), int(position), parser=pysam.asTuple()
            )
        ]
    return pd.DataFrame(rows, columns=[header[at] for at in kept], dtype=object)
