"""Training data that is not in this process's memory. The fit, the loop and the engines are the usual ones.

A sample of the rows gives the encoder and the validation rows, as a small table would. All rows are shuffled once into
shards, and a round of training takes each member through one shard.

    sharded_data    the `TrainingData`: the sample and the shards together
    records         a row as float64 fields, and the filters that keep rows out of training
    categories      every category of each column, where the sample has too few
    sharding        how many shards there are, and how many replicas of a member
    tasks           one member's round on one shard
    backend         where shards lie: in a temporary file, or with `cluster`, on Dask's workers
    cluster_training, local_sgd    the rounds on those workers, and how they share one member
"""
