"""Training on a table that is not in this process's memory. The recipe, the loop and the engines are the usual ones.

A sample of the rows gives the encoder and the held-out rows, as a small table would. All rows are shuffled once into
shards, and a round of training is a visit to one shard.

    packing             a row as numbers of one width, so that rows can be dealt without regard to their columns
    levels              every level of each category, where the sample has too few
    withheld            from rows that are held out of the sample to all rows that go with them
    venue               what a place for shards must do; `disk` and `cluster` are the two
    table               the sample and the shards together
    visits              one member's round on one shard
    fitting, study      `Fit` and `Study` for such a table
"""
