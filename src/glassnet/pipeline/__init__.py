"""The whole jobs, which Python and the command line both call. Start at `train.py`.

train        read, split, fit, score and save
evaluate     score a model on a labelled table
result       what those two return
read_table   a file as a dataframe
predict      write a file of predictions
export       write an ONNX graph
columns      describe how a file is read
lessons      write a worked problem or a quiz sheet
reading      open a file or a dataframe, and go through its rows
validation   the splits or the test file that `train` scores on, in words
outputs      where results may be written
checkpoints  what an unfinished run leaves
"""
