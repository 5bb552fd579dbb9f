"""Going back through sigmoid layers, the gradient all but vanishes. Through ReLU layers it keeps its size."""

import matplotlib.pyplot as plt
import numpy as np

from glassnet import Network

random = np.random.default_rng(0)
inputs, targets = random.normal(size=(200, 64)), random.normal(size=(200, 1))

figure, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
sizes = {}
for activation, init, style in [("relu", "he", "o-"), ("sigmoid", "xavier_normal", "s--")]:
    network = Network([64] * 11 + [1], [activation] * 10 + ["identity"], init=init, random_state=0)
    gradients = network.backward(inputs, targets, reduction="mean").weight_gradients[:-1]
    sizes[activation] = [np.abs(gradient).mean() for gradient in gradients]
    ax.semilogy(range(1, 11), sizes[activation], style, label=activation)
ax.set(xlabel="hidden layer, from the inputs", ylabel="mean size of a weight's gradient", xticks=range(1, 11))
ax.legend()
figure.savefig("vanishing.png")
