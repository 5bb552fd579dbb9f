"""From a file or a dataframe to the matrix that a network reads.

    files, workbooks, parquet   open a file of any kind, with the user's `hints`, and word its `faults`
    text_parts, sampling        cut a large file into parts; draw the sample that stands for it
    conventions, notices        read each part as the whole would be read; add up what the parts report
    delimited, tokens           cut text into cells
    header, extras              find the table among its lines
    cells, frames               give a `Table` of raw columns, from a file or a dataframe
    numbers, dates, text        say what a cell's text means
    kinds                       decides how each column is read
    dataset, ties, giveaways    rows with their answers; which rows go together; columns that tell too much
    encoder, features, targets  learn from the training rows, and turn columns into numbers
    matrix                      the encoder of a model that was given numbers alone
    matching                    finds a model's columns in a new table

Only the reading of files uses Polars, whose threads do not survive a fork. Fitting from Python never touches it.
"""
