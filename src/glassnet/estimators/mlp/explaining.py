"""A fitted MLP and some rows as a problem for `glassnet.explain`."""

from typing import Any

import numpy as np

from glassnet.estimators.matrices import meaning_of_outputs
from glassnet.estimators.mlp.fitting import TrainableMLP
from glassnet.lessons.problem import Origin, layer_keys
from glassnet.training.mlp.standardising import scaled


class MLP(TrainableMLP):
    def _as_problem(self, X: Any, y: Any) -> tuple[dict[str, Any], Origin]:
        """It has the network that the model trains, which is the one behind any scaling."""
        inputs, y, predicted = self._examples(X, y)
        network, (input_scaling, output_scaling) = self._network(), self._scalings
        outputs, output = network.sizes[-1], network.layers[-1].activation.name
        keys: dict[str, Any] = {"title": f"A fitted {type(self).__name__}", "layers": layer_keys(network)}
        keys |= {"inputs": scaled(inputs, input_scaling, np.dtype(float)), "batch_size": "full", "reduction": "mean"}
        notes = [meaning_of_outputs(np.asarray(self.classes_), outputs)] if hasattr(self, "classes_") else []
        if input_scaling or output_scaling:
            sides = " and ".join(["inputs"] * bool(input_scaling) + ["targets"] * bool(output_scaling))
            notes.append(f"The model standardises its {sides}, and these are its weights for the standardised values.")
        if y is not None:
            targets = self._targets(y, "y")
            if targets.ndim == 1:
                targets = (targets[:, None] == np.arange(len(self.classes_)))[:, -outputs:]
            loss = {"softmax": "cross_entropy", "sigmoid": "binary_cross_entropy", "exp": "poisson"}.get(output)
            keys |= {
                "targets": scaled(targets, output_scaling, np.dtype(float)),
                "learning_rate": self.learning_rate_init,
            }
            keys |= {"loss": loss if loss and self.loss != "squared_error" else "half_sse"}
            notes.append(
                "The step shown is plain gradient descent. The model's own steps start from these deltas, and add what"
                " its solver, its penalty and any dropout, smoothing or class weights ask for."
            )
        names = self._encoder(network.sizes[0]).given_names
        return keys, Origin([*notes, predicted], names, inputs.astype(float), input_scaling, output_scaling)
