"""Weights from a fixed range make a deep network's signal die away or saturate. Xavier's keep it in between."""

import matplotlib.pyplot as plt
import numpy as np

from glassnet import Network

inputs = np.random.default_rng(0).normal(size=(500, 100))
choices = {
    "Xavier": {"init": "xavier_normal"},
    "uniform, ±1": {"init": "uniform", "init_range": (-1, 1)},
    "uniform, ±0.05": {"init": "uniform", "init_range": (-0.05, 0.05)},
}

figure, (spread, last) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
variances = {}
for (name, choice), style in zip(choices.items(), ["o-", "s--", "^:"], strict=True):
    outputs = Network([100] * 9, "tanh", random_state=0, **choice).forward(inputs).outputs
    variances[name] = [layer.var(axis=0).mean() for layer in outputs]
    spread.semilogy(range(1, 9), variances[name], style, label=name)
    last.hist(outputs[-1].ravel(), 41, range=(-1, 1), density=True, histtype="step", linestyle=style[1:], linewidth=1.5)
spread.set(title="Variance of a tanh neuron's output", xlabel="layer")
last.set(title="Outputs of the last layer", xlabel="output", ylabel="density", xticks=[-1, 0, 1])
spread.legend()
figure.savefig("initialisation.png")
