"""Gradient descent on two weights, whose whole error surface can be drawn: the rate, momentum and batches."""

import matplotlib.pyplot as plt
import numpy as np

from glassnet import Network
from glassnet.core.schedules import exponential

random = np.random.default_rng(0)
inputs = random.normal(size=(40, 2)) * [0.4, 1.5]  # unequal, so that the surface is a long valley
targets = inputs @ [1.0, 0.5] + random.normal(size=40) * 0.3
losses = {}


def loss_at(weights):
    return np.mean((weights @ inputs.T - targets) ** 2, axis=-1) / 2


def draw(ax, title, rates, batch_size=40, momentum=0.0):
    """An epoch at each rate, from the same start."""
    network = Network.from_weights([[[-2.0], [1.6]]], activation="identity")
    path = [network.weights[0][:, 0].copy()]
    for rate in rates:
        steps = network.epoch(inputs, targets, rate, batch_size=batch_size, momentum=momentum, reduction="mean")
        path += [step.weights[0][:, 0] for step in steps]
    losses[title] = loss_at(np.array(path))
    w1, w2 = np.meshgrid(np.linspace(-2.4, 2.4, 99), np.linspace(-1.4, 2.4, 99))
    ax.contour(w1, w2, loss_at(np.stack([w1, w2], axis=-1)), np.geomspace(0.06, 6, 9), colors="0.8", linewidths=0.8)
    ax.plot(*np.transpose(path), ".-", linewidth=1, markersize=4)
    ax.plot(*np.linalg.lstsq(inputs, targets)[0], "*", color="C1", markersize=13)
    ax.set(title=f"{title}: loss {losses[title][-1]:.3f}", xlabel="$w_1$", xlim=(-2.4, 2.4), ylim=(-1.4, 2.4))


def panels(count, caption):
    figure, axes = plt.subplots(1, count, figsize=(3.6 * count, 3.3), sharey=True, layout="constrained")
    axes[0].set_ylabel("$w_2$")
    figure.supxlabel(f"{caption} The star is the least loss.", fontsize="medium")
    return figure, axes


edge = 2 / np.linalg.eigvalsh(inputs.T @ inputs / 40).max()  # above this rate, every step overshoots further
figure, axes = panels(3, "Thirty steps each.")
draw(axes[0], "too small", [edge / 40] * 30)
draw(axes[1], "too large", [edge * 1.007] * 30)
draw(axes[2], "large, then decayed", [exponential(edge * 1.007, 0.03, epoch) for epoch in range(30)])
figure.savefig("learning-rate.png")

figure, axes = panels(2, "Twenty steps each, at one rate.")
draw(axes[0], "no momentum", [0.2] * 20)
draw(axes[1], "momentum 0.7", [0.2] * 20, momentum=0.7)
figure.savefig("momentum.png")

figure, axes = panels(3, "Five epochs each, of 40 examples.")
for ax, (title, size) in zip(axes, {"per example": 1, "batches of 5": 5, "full batch": 40}.items(), strict=True):
    draw(ax, title, [0.2] * 5, batch_size=size)
figure.savefig("batches.png")
