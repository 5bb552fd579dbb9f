"""Training a table model: `data.prepare` makes the training data, and `fit.TabularFit` an ensemble from it."""
