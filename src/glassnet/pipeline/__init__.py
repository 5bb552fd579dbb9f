"""The whole jobs, which Python and the command line both call. Start at `train.py`.

train         read, split, fit, score and save
evaluate      score a model on a labelled table
result        what those two return
info          what a saved model says of itself
read_table    a file as a dataframe
predict       write a file of predictions
export        write an ONNX graph
columns       describe how a file is read
lessons       write a worked problem or a quiz sheet
reading       open a file or a dataframe, and go through its rows
validation    the splits or the test file that `train` scores on, in words
subgroups     read the columns of `by` for the test rows
score_tables  scores as dicts and as text
outputs       where results may be written
checkpoints   what an unfinished run leaves
signals       the signals that stop a run
"""
