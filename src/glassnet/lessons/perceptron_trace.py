"""Run `core.perceptron` on a problem, in exact fractions."""

import numpy as np

from glassnet.core import perceptron
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError
from glassnet.lessons.parsing import MOST_STEPS
from glassnet.lessons.problem import Problem
from glassnet.lessons.trace import CheckPass, Trace, TracedStep, epochs_to_keep, run_forward, starting_network


def trace_perceptron(problem: Problem, keep: int) -> Trace:
    """Train a perceptron, and record the first `keep` steps. Once the weights cycle, later epochs are not run."""
    start = starting_network(problem)
    examples = len(problem.inputs)
    after_epoch = [start]
    first_seen = {_as_tuple(start): 0}
    steps: list[TracedStep] = []
    checks: list[CheckPass] = []
    cycle = None
    converged = False
    for epoch in range(1, problem.epochs + 1):
        if epoch * examples > MOST_STEPS:
            raise GlassnetError(f"the perceptron has neither converged nor cycled in {epoch:,} epochs; lower 'epochs'")
        runs = [_train_one_epoch(problem, after_epoch[-1], neuron) for neuron in range(problem.sizes[-1])]
        for example in range(min(examples, keep - len(steps))):
            before = steps[-1].after if steps else start
            presentations = [run.presentations[example] for run in runs]
            steps.append(_record_step(problem, before, epoch, example, presentations))
        network = _join_neurons(start, runs)
        after_epoch.append(network)
        if len(steps) == epoch * examples:
            checks.append(check_pass(problem, network))

        converged = all(run.converged for run in runs)
        if converged:
            break
        earlier = first_seen.setdefault(_as_tuple(network), epoch)
        if cycle is None and earlier != epoch:
            cycle = (earlier, epoch)
        if cycle and len(steps) >= keep:
            break

    epochs_run = problem.epochs if cycle else len(after_epoch) - 1
    history = {epoch: after_epoch[_first_alike(epoch, cycle)] for epoch in sorted(epochs_to_keep(problem, epochs_run))}
    end = history[epochs_run]
    if cycle:  # the plots tell the end from an earlier epoch by identity
        end = end.map(np.copy)
    if not problem.epochs and problem.targets is not None:
        converged = check_pass(problem, end).wrong == 0
    final = run_forward(problem, end, np.arange(examples))
    return Trace(problem, start, steps, end, final, epochs_run, checks, converged, cycle, history)


def _first_alike(epoch: int, cycle: tuple[int, int] | None) -> int:
    """Return the first epoch that ends with the same weights as this one."""
    if cycle is None or epoch < cycle[1]:
        return epoch
    first, last = cycle
    return first + (epoch - first) % (last - first)


def check_pass(problem: Problem, network: Parameters) -> CheckPass:
    """Find each neuron's error on every example."""
    assert problem.targets is not None
    run = run_forward(problem, network, np.arange(len(problem.inputs)))
    activation = problem.layers[0].activation
    errors = np.zeros(problem.targets.shape, int)
    for position, net in np.ndenumerate(run.values.nets[0]):
        errors[position] = perceptron.error_of(int(problem.targets[position]), net, activation, problem.rule)
    return CheckPass(run, errors)


def _train_one_epoch(problem: Problem, network: Parameters, neuron: int) -> perceptron.Training:
    [layer] = network.layers
    return perceptron.train(
        problem.inputs,
        np.asarray(problem.targets)[:, neuron],
        layer.weights[:, neuron],
        0 if layer.biases is None else layer.biases[neuron],
        rate=problem.learning_rate,
        max_epochs=1,
        train_bias=problem.train_biases and layer.biases is not None,
        activation=layer.activation.name,
        rule=problem.rule,
    )


def _join_neurons(like: Parameters, neurons: list[perceptron.Training] | list[perceptron.Presentation]) -> Parameters:
    """Return a one-layer network of neurons that were trained apart."""
    [layer] = like.layers
    weights = np.stack([neuron.weights for neuron in neurons], axis=1)
    biases = None if layer.biases is None else np.array([neuron.bias for neuron in neurons], object)
    return Parameters([Layer(weights, biases, layer.activation)])


def _record_step(
    problem: Problem, before: Parameters, epoch: int, example: int, presentations: list[perceptron.Presentation]
) -> TracedStep:
    """Return one example's step, from what each neuron did with it."""
    after = _join_neurons(before, presentations)
    changes = after.map(np.copy)
    for change, old in zip(changes.arrays(), before.arrays(), strict=True):
        change -= old
    errors = np.array([[presentation.error for presentation in presentations]])
    run = run_forward(problem, before, np.array([example]))
    return TracedStep(epoch, problem.learning_rate, run, [errors], changes, after)


def _as_tuple(network: Parameters) -> tuple[perceptron.Number, ...]:
    """Return every weight and bias, in a form that can be a dict's key."""
    return tuple(value for array in network.arrays() for value in array.ravel())
