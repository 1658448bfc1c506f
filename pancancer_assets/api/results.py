"""A study's results, as DataFrames and AnnData."""

import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
import pandas as pd

from pancancer_assets.cohorts.cohort import PATIENT_KEY
from pancancer_assets.errors import InputError
from pancancer_assets.lake.database import open_results, store_of
from pancancer_assets.lake.vectors import to_matrix
from pancancer_assets.study.base import FINAL_FOLD

if TYPE_CHECKING:
    from anndata import AnnData

    from pancancer_assets.api.model import Model
    from pancancer_assets.report.render import Picture

FEATURE_LAYER = "feature_extractor.dropout1"


class Results:
    """What the last finished run left in `<lake>/<study name>`. Holding it open blocks no later run.

    Args:
        folder: The study's folder in the lake, such as `data_lake/demo`.

    Raises:
        InputError: The study has not been run. A method raises it for a table, fold or epoch that is absent.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = folder
        store = store_of(folder)
        self.url, self.connection, self.manifest = store.url, open_results(store), store.manifest() or {}

    @property
    def study(self) -> dict[str, Any]:
        """The study as it was run, with every default filled in."""
        return self.manifest["study"]

    @property
    def settings(self) -> dict[str, Any]:
        """The same by dotted key. An input file is given by its name, without its folder."""
        return dict(_by_key(self.study))

    @property
    def tables(self) -> pd.Series:
        """The description of each table and view, by name."""
        listed = (
            "FROM duckdb_views() WHERE database_name = 'results' AND schema_name = 'main' AND NOT internal"
        )
        return self.sql(f"SELECT view_name AS name, comment {listed} ORDER BY 1").set_index("name")["comment"]

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pd.DataFrame:
        """Run a query.

        Args:
            query: DuckDB's SQL, over the study's tables and views.
            parameters: A value for each `?` in the query, in order.

        Returns:
            The query's rows.
        """
        return self.connection.execute(query, parameters).df()

    def table(self, name: str, /, **equal: Any) -> pd.DataFrame:
        """Read a table, as in `table("layer_shap", fold="0", epoch=10)`.

        Args:
            name: A table or view, as listed by `tables`.
            **equal: Keeps only the rows with these values in these columns.

        Returns:
            The rows.
        """
        self.require(name, self.tables.index.tolist(), f"{self.folder} has no table")
        for column in equal:
            self.require(column, self.connection.view(name).columns, f"{name} has no column")
        conditions = " AND ".join(["true", *(f'"{column}" = ?' for column in equal)])
        return self.sql(f'FROM "{name}" WHERE {conditions}', list(equal.values()))

    def mortality_latents(
        self, fold: str = FINAL_FOLD, epoch: int | None = None, layer: str = FEATURE_LAYER
    ) -> "AnnData":
        """Patients by the units of a DANN layer.

        Args:
            fold: A fold's name. The default is the model that `predict` uses.
            epoch: A snapshot. The default is the one that predicts.
            layer: A `layer` of `dann_activations`.

        Returns:
            The values in `X`, and the patients' clinical columns and `split` in `obs`.
        """
        epoch = epoch or int(self._rows("dann_selected_epochs", fold=fold)["epoch"].iloc[0])
        rows = self._rows("dann_activations", fold=fold, epoch=epoch, layer=layer)
        units = pd.DataFrame(index=[f"unit_{n + 1}" for n in range(len(rows["activation"].iloc[0]))])
        return self._annotated("mortality", rows, "activation", units)

    def response_latents(self, fold: str = FINAL_FOLD, epoch: int | None = None) -> "AnnData":
        """Patients by BDVAE latents, with each latent's pathway in `var`.

        Args:
            fold: A fold's name. The default is the model that `predict` uses.
            epoch: A snapshot. The default is the one that predicts.

        Returns:
            The values in `X`, and the patients' clinical columns and `split` in `obs`. A latent that was not
            measured is False in `layers["measured"]`, and is predicted from the patient's others in `X`.
        """
        from pancancer_assets.response.fold import FoldLatents

        latents = self._rows("latent_associations", fold=fold).sort_values("position")
        epoch = epoch or int(self.sql("SELECT max(epoch) FROM bdvae_latents").iloc[0, 0])
        rows = self._rows("bdvae_latents", fold=fold, epoch=epoch)
        data = self._annotated("response", rows, "latents", latents.set_index("latent")[["pathway"]])
        data.layers["measured"] = np.isfinite(values := np.asarray(data.X))
        data.X = FoldLatents(data.obs, data.obs["split"].to_numpy(), values).completed()
        return data

    def pathway_figure(self, pathway: str) -> "Picture":
        """Draw one pathway's heatmap, map and genes, as the report does for its leading ones.

        Args:
            pathway: A `pathway` of `pathway_masks`.

        Returns:
            The figure, as text in `svg` and as bytes in `png`.
        """
        from pancancer_assets.response.pathways.drawing import draw_pathway

        self._rows("pathway_masks", pathway=pathway)
        try:
            return draw_pathway(pathway, self.connection, self.study["simulated"])
        except duckdb.BinderException:
            raise InputError(
                f"{self.folder}: its gene tests are an earlier release's. Run the study again to draw them."
            ) from None

    def model(self) -> "Model":
        """The study's final models, to score new samples with."""
        from pancancer_assets.api.model import Model
        from pancancer_assets.evaluation.model_file import ModelFile

        return Model(ModelFile.read(bytes(self.table("saved_model")["content"].item())))

    def export(self, path: str | Path, tables: Sequence[str] = (), *, patients: bool = False) -> pd.DataFrame:
        """Write a supplementary workbook, with its contents, its columns' meanings and the settings.

        Args:
            path: A name that ends in `.xlsx`.
            tables: Only these tables or patterns. The default is the summaries, which list no patient.
            patients: Add each patient's id, clinical data and held-out predictions.

        Returns:
            The workbook's contents: a row for each table.
        """
        from pancancer_assets.api.workbook import write_workbook

        return write_workbook(self, Path(path), [tables] if isinstance(tables, str) else tables, patients)

    def _rows(self, name: str, **equal: Any) -> pd.DataFrame:
        rows = self.table(name, **equal)
        if rows.empty:
            stored = {key: self.sql(f'SELECT DISTINCT {key} FROM "{name}" ORDER BY 1')[key] for key in equal}
            choices = "; ".join(f"{key} {', '.join(map(str, values))}" for key, values in stored.items())
            raise InputError(f"{name} has no rows with {equal}. It has {choices}.")
        return rows

    def _annotated(self, line: str, rows: pd.DataFrame, vectors: str, columns: pd.DataFrame) -> "AnnData":
        from anndata import AnnData

        patients = rows[[*PATIENT_KEY, "split"]].merge(self.table(f"{line}_patients"), "left", PATIENT_KEY)
        # An h5ad file cannot hold a column that is NULL throughout.
        patients = patients.dropna(axis=1, how="all").set_axis(
            patients["cohort"] + "/" + patients["patient_id"]
        )
        origin = {key: rows[key].iloc[0] for key in ("fold", "epoch")}
        return AnnData(to_matrix(rows[vectors]).copy(), obs=patients, var=columns, uns=origin)

    @staticmethod
    def require(name: str, known: list[str], problem: str) -> None:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=3, cutoff=0)
            raise InputError(f"{problem} {name!r}. The closest: {', '.join(close)}.")


def _by_key(value: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """A list of plain values is one setting. A list of files or sections gives its length, then each."""
    if isinstance(value, dict):
        for name, item in value.items():
            written = "not" if name == "values" and ".where." in key else name
            yield from _by_key(item, f"{key}.{written}".lstrip("."))
    elif isinstance(value, list) and any(isinstance(item, dict) or _is_path(item) for item in value):
        yield key, f"a list of {len(value)}"
        yield from _by_key(dict(enumerate(value)), key)
    elif isinstance(value, list):
        yield key, f"[{', '.join(map(str, value))}]"
    else:
        yield key, Path(value).name if key != "note" and _is_path(value) else value


def _is_path(value: Any) -> bool:
    return isinstance(value, str) and Path(value).is_absolute()
