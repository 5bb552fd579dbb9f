"""Training one network on a matrix, by scikit-learn's rules.

config          the parameters
state           all that lasts from one call of `fit` or `partial_fit` to the next
context         one call: its state, adjusted to the parameters, and its rows
data            the rows, and the task to learn from them
validation      the validation split, and the loss and score on it
standardising   when to scale inside the model, and the weights for raw data
shuffles        row orders, replayed from a generator's state
descent, lbfgs  the solvers
"""
