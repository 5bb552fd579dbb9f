"""A large network learns a small table's noise, and its validation loss turns upward. Dropout holds that back."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_moons
from sklearn.exceptions import ConvergenceWarning

from glassnet import MLPClassifier

warnings.simplefilter("ignore", ConvergenceWarning)  # it is meant to use all its epochs
X, y = make_moons(2100, noise=0.35, random_state=0)
X, y, X_val, y_val = X[:100], y[:100], X[100:], y[100:]

figure, (*regions, curves) = plt.subplots(1, 3, figsize=(11, 3.4), layout="constrained")
x1, x2 = np.meshgrid(np.linspace(-2, 3, 250), np.linspace(-1.6, 2, 250))
models = []
for ax, dropout, colour in zip(regions, [0, 0.7], ["C3", "C2"], strict=True):
    model = MLPClassifier((64, 64), dropout=dropout, learning_rate_init=0.003, max_iter=1500, n_iter_no_change=np.inf)
    models.append(model.set_params(random_state=0).fit(X, y, X_val=X_val, y_val=y_val))
    chosen = model.predict(np.column_stack([x1.ravel(), x2.ravel()])).reshape(x1.shape)
    ax.contourf(x1, x2, chosen, [-1, 0.5, 2], colors=["C1", "C0"], alpha=0.2)
    ax.plot(*X[y == 1].T, "o", *X[y == 0].T, "^", markersize=4)
    ax.set(title=f"dropout {dropout}: {model.validation_scores_[-1]:.0%} of new rows right", xticks=[], yticks=[])
    curves.plot(model.validation_loss_curve_, color=colour, label=f"dropout {dropout}, validation")
    curves.plot(np.convolve(model.loss_curve_, np.ones(25) / 25, "valid"), ":", color=colour, label="training")
curves.set(title="Loss", xlabel="epoch", ylim=0)
curves.legend()
figure.savefig("dropout.png")
