"""A notebook's DataFrames and AnnData as files, so that they meet the same readers and checks as any file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, get_args

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import ValidationError

from pancancer_assets.cohorts.readers.sheets import frame_as_sheet
from pancancer_assets.errors import InputError
from pancancer_assets.study.cohort import CohortFiles
from pancancer_assets.study.load import explain, sections_in
from pancancer_assets.study.simulate.files import replacing, write_text

if TYPE_CHECKING:
    from anndata import AnnData

type Data = str | Path | pd.DataFrame | AnnData
"""A file, or what it would hold."""

_WIDE = 5000
"""Parquet pays for every column, so a matrix with more than this is stored the other way round."""


def with_files(value: Any, annotation: Any, folder: Path, place: str = "") -> Any:
    """Settings as a study file would have them: each object in place of a file is saved in `folder`.

    `annotation` is the settings' type. A file is named by its dotted key, and equal data gives equal bytes.
    """
    if _takes_file(annotation) and (path := _as_file(value, folder / place)):
        return str(path)
    if isinstance(value, Mapping):
        section = next(sections_in(annotation), None)
        types = {key: field.annotation for key, field in section.model_fields.items()} if section else {}
        return {
            _plain(key, place): with_files(item, types.get(key), folder, f"{place}.{key}".lstrip("."))
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | range | pd.Index) or (
        isinstance(value, np.ndarray | pd.Series) and value.ndim == 1
    ):
        return [with_files(item, annotation, folder, f"{place}.{at}") for at, item in enumerate(value)]
    return _plain(value, place)


@contextmanager
def cohort_files(keys: Mapping[str, Any]) -> Iterator[CohortFiles]:
    """A cohort that no study names. The files that stand for its objects last as long as the context."""
    with TemporaryDirectory(prefix="pancancer-") as scratch:
        folder = Path(scratch).resolve()
        try:
            yield CohortFiles.model_validate(with_files({"name": "new", **keys}, CohortFiles, folder))
        except ValidationError as error:
            raise InputError(explain(error.errors()[0], CohortFiles)) from None
        except InputError as error:
            raise InputError(re.sub(re.escape(str(folder)) + r"\W(\w+)\.\w+", r"`\1`", str(error))) from None


def _takes_file(annotation: Any) -> bool:
    return annotation is Path or any(map(_takes_file, get_args(annotation)))


def _plain(value: Any, place: str) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    raise InputError(
        f"{place}: a {type(value).__name__} cannot be used here. Give text, numbers, lists or dicts, and in "
        "place of a file a DataFrame or an AnnData."
    )


def _as_file(value: Any, stem: Path) -> Path | None:
    if isinstance(value, str | Path):
        return Path(value).expanduser().absolute()
    if isinstance(value, pd.Series):
        value = value.to_frame()
    if isinstance(value, pd.DataFrame):
        if value.empty or value.index.nlevels > 1 or value.columns.nlevels > 1:
            raise InputError(f"{stem.name}: give a DataFrame that has rows, one index and one row of names.")
        is_matrix = stem.name.endswith("expression")
        return _write_matrix(value, stem) if is_matrix else _write_table(value, stem)
    if hasattr(value, "obs_names"):  # Asking by type would import anndata for every path.
        return _write_anndata(value, stem)
    if isinstance(value, Mapping) and "source" not in value:
        return _write_gene_sets(value, stem)
    return None


def _has_ids(frame: pd.DataFrame) -> bool:
    """An unnamed index of integers is what is left of row numbers after a filter."""
    return frame.index.name is not None or frame.index.dtype.kind not in "iu"


def _write_table(frame: pd.DataFrame, stem: Path) -> Path:
    if _has_ids(frame) and frame.index.name not in frame.columns:
        frame = frame.reset_index(names=frame.index.name or "", allow_duplicates=True)
    text = frame_as_sheet(frame).to_csv(sep="\t", index=False, lineterminator="\n")
    return write_text(Path(f"{stem}.tsv"), text)


def _write_matrix(frame: pd.DataFrame, stem: Path) -> Path:
    frame = frame.infer_objects(copy=False)
    all_numbers = all(kind.kind in "biuf" for kind in set(frame.dtypes))
    if all_numbers and not _has_ids(frame):
        raise InputError(
            f"{stem.name}: its rows have no ids. Put the samples' or genes' ids in an index with a name, as "
            "`set_index` does."
        )
    if all_numbers:
        frame = pd.DataFrame(frame.to_numpy(np.float32, na_value=np.nan), frame.index, frame.columns)
        frame = frame.T if frame.shape[1] > max(len(frame), _WIDE) or not frame.columns.is_unique else frame
    columns = [
        pa.array(cells * 1 if cells.dtype.kind in "biuf" else _text(cells)) for _, cells in frame.items()
    ]
    names = list(map(str, frame.columns))
    if all_numbers or (_has_ids(frame) and frame.index.name not in frame.columns):
        columns.insert(0, pa.array(_text(frame.index.to_series())))
        names.insert(0, str(frame.index.name or "__index_level_0__"))
    with replacing(path := Path(f"{stem}.parquet")) as draft:
        pq.write_table(pa.table(columns, names), draft, use_dictionary=False, write_statistics=False)
    return path


def _text(cells: pd.Series) -> np.ndarray:
    return frame_as_sheet(cells.to_frame()).iloc[:, 0].to_numpy()


def _write_anndata(adata: AnnData, stem: Path) -> Path:
    """Only `X`, `obs` and `var`, so that a new layer or embedding is no change to the study."""
    from anndata import AnnData

    if adata.X is None:
        raise InputError(f"{stem.name}: this AnnData has no X. Give a layer as `adata.to_df(layer)`.")
    obs, var = (frame_as_sheet(each).set_axis(each.index) for each in (adata.obs, adata.var))
    with replacing(path := Path(f"{stem}.h5ad")) as draft:
        AnnData(adata.X[:], obs, var).write_h5ad(draft)
    return path


def _write_gene_sets(sets: Mapping[Any, Any], stem: Path) -> Path:
    if any(isinstance(genes, str | Mapping) or not hasattr(genes, "__len__") for genes in sets.values()):
        raise InputError(f"{stem.name}: give each gene set as a list, as in {{'mine': ['CD8A', 'GZMB']}}.")
    rows = [[str(name), "", *sorted(map(str, genes))] for name, genes in sets.items()]
    lines = ["\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows]
    return write_text(Path(f"{stem}.gmt"), "".join(lines))
