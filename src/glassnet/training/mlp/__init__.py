"""Training one network on a matrix, by scikit-learn's rules.

settings        the parameters
data            one call's rows and what is to be learned from them
course          all that lasts from one call to the next
shuffles        row orders, replayed from a generator's state
standardising   when to scale inside, and the weights for raw input
lesson          one call's course and examples, made ready
validation      held-out rows, and the loss and score on them
descent, lbfgs  the solvers
"""
