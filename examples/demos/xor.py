"""Two layers solve XOR: built by hand from three gates, or learned by backpropagation."""

import matplotlib.pyplot as plt
import numpy as np

from glassnet import Network
from glassnet.core import perceptron

inputs, xor = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), [0, 1, 1, 0]


def gate(targets):
    run = perceptron.train(inputs, targets, [2, -6], 9, rate=4)
    return lambda rows: np.array([perceptron.step(net) for net in rows @ run.weights + run.bias])


OR, NAND, AND = gate([0, 1, 1, 1]), gate([1, 1, 1, 0]), gate([0, 0, 0, 1])


def three_gates(rows):
    return AND(np.column_stack([OR(rows), NAND(rows)]))


network = Network([2, 2, 1], "sigmoid", init="uniform", random_state=0)  # from some starts it gets stuck
losses = [sum(step.loss for step in network.epoch(inputs, xor, 0.5, momentum=0.9)) for _ in range(800)]

figure, (built, learned, curve) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
x1, x2 = np.meshgrid(*[np.linspace(-0.4, 1.4, 300)] * 2)
grid = np.column_stack([x1.ravel(), x2.ravel()])
for ax, outputs in [(built, three_gates(grid)), (learned, network.forward(grid).output)]:
    ax.contourf(x1, x2, outputs.reshape(x1.shape), [-1, 0.5, 2], colors=["C1", "C0"], alpha=0.2)
    for (first, second), target in zip(inputs, xor, strict=True):
        ax.text(first, second, target, color="white", ha="center", va="center", weight="bold")
        ax.plot(first, second, "o", markersize=17, color="C0" if target else "C1")
    ax.set(xlabel="$x_1$", ylabel="$x_2$", xticks=[0, 1], yticks=[0, 1], aspect="equal")
built.set_title("AND of OR and NAND")
learned.set_title("Learned by a 2-2-1 network")
curve.plot(losses, color="black")
curve.set(title="Its loss", xlabel="epoch", ylim=0)
figure.savefig("xor.png")
