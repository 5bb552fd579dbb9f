"""From a trace to the lines of a worked example. Every net, output, delta and weight is the trace's.

symbols      the neurons' numbers and the names of their values, and which are shown
forward      nets, outputs and the loss
backward     deltas and updates
perceptron   a perceptron's steps and check passes
opening      the problem as it was set
story        all of them in order, cut to length
"""
