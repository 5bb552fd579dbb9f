"""A perceptron learns AND, OR and NAND by moving a line. No line will do for XOR."""

from fractions import Fraction

import matplotlib.pyplot as plt
import numpy as np

from glassnet.core import perceptron

inputs = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
gates = {"AND": [0, 0, 0, 1], "OR": [0, 1, 1, 1], "NAND": [1, 1, 1, 0], "XOR": [0, 1, 1, 0]}
start, rate = ([Fraction("0.2"), Fraction("-0.6")], Fraction("0.9")), Fraction("0.4")
runs = {name: perceptron.train(inputs, targets, *start, rate=rate, max_epochs=30) for name, targets in gates.items()}

figure, axes = plt.subplots(1, 4, figsize=(11, 3.7), sharey=True, layout="constrained")
x1, x2 = np.meshgrid([-0.4, 1.4], [-0.4, 1.4])
for ax, (name, run) in zip(axes, runs.items(), strict=True):
    lines = [start, *((each.weights, each.bias) for each in run.presentations if each.error)]
    for number, (weights, bias) in enumerate(lines, start=1):
        nets = float(weights[0]) * x1 + float(weights[1]) * x2 + float(bias)
        shade, width = ("black", 2.5) if number == len(lines) else (str(0.85 - 0.4 * number / len(lines)), 0.8)
        if nets.min() < 0 < nets.max():  # the line is in view
            ax.contour(x1, x2, nets, [0], colors=shade, linewidths=width)
    ax.contourf(x1, x2, nets, [-99, 0, 99], colors=["C1", "C0"], alpha=0.12)
    for (first, second), target in zip(inputs, gates[name], strict=True):
        ax.text(first, second, target, color="white", ha="center", va="center", weight="bold")
        ax.plot(first, second, "o", markersize=17, color="C0" if target else "C1")
    outcome = f"learned in {run.epochs} epochs" if run.converged else f"still wrong after {run.epochs} epochs"
    ax.set(title=f"{name}\n{outcome}", xlabel="$x_1$", xticks=[0, 1], yticks=[0, 1], aspect="equal")
axes[0].set_ylabel("$x_2$")
figure.supxlabel("The line after each update, from pale to black", fontsize="medium")
figure.savefig("gates.png")
