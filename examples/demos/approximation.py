"""One hidden layer fits a curve ever more closely as it widens."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.exceptions import ConvergenceWarning

from glassnet import MLPRegressor

warnings.simplefilter("ignore", ConvergenceWarning)  # a closer fit is always possible
x = np.linspace(-3, 3, 200)[:, None]
y = np.sin(2 * x[:, 0] + 1) + 1.5 * np.exp(-6 * (x[:, 0] - 1.5) ** 2) + x[:, 0] / 4

figure, axes = plt.subplots(1, 4, figsize=(11, 2.9), sharey=True, layout="constrained")
errors = []
for ax, width in zip(axes, [1, 2, 4, 16], strict=True):
    model = MLPRegressor(hidden_layer_sizes=width, activation="tanh", solver="lbfgs", max_iter=500, random_state=2)
    fitted = model.set_params(init="uniform", init_range=(-3, 3)).fit(x, y).predict(x)
    errors.append(np.sqrt(np.mean((fitted - y) ** 2)))
    ax.plot(x, y, color="0.8", linewidth=5, label="curve")
    ax.plot(x, fitted, label="network")
    ax.set(title=f"width {width}: RMSE {errors[-1]:.3f}", xlabel="$x$")
axes[0].legend()
figure.savefig("approximation.png")
