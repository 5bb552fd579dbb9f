"""From a file or a dataframe to the matrix that a network reads.

    files, delimited, frames    give a `Table` of raw columns
    numbers, dates, text        say what a cell's text means
    kinds                       decides how each column is read
    encoder, targets            learn from the training rows, and turn columns into numbers
    matrix                      the encoder of a model that was given numbers alone
    matching                    finds a model's columns in a new table

Only `files` and `delimited` use Polars, whose threads do not survive a fork. Fitting from Python never touches them.
"""
