"""From a CSV, Excel or Parquet file to a `RawTable`: its columns as they are written. Start at `reader.open_table`.

Only this package and the writing of predictions use Polars, whose threads do not survive a fork. An estimator's `fit`
never touches it.
"""
