"""Table declarations, fingerprinted Parquet files and the DuckDB database over them."""

DEFAULT_LAKE = "data_lake"
MODEL_FILE = "model.pancancer"
