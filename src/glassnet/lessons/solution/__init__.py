"""Turn a trace into a worked solution. Every net, output, delta and weight is the trace's.

symbols      number the neurons, name their values, and choose which are shown
statement    the problem as it was set
forward      nets, outputs and the loss
backward     deltas and updates
perceptron   a perceptron's steps and check passes
sections     put them all in order, and cut them to length
"""
