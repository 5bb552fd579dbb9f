"""From a CSV, JSON, Excel or Parquet file to a `RawTable`: its columns as written. Start at `reader.open_table`.

Polars is for files, since its threads do not survive a fork. An estimator touches it only for a named time zone, or for
a dataframe of its own.
"""
