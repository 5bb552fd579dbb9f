"""Running `core.perceptron` on a problem, in exact fractions."""

import numpy as np

from glassnet.core import perceptron
from glassnet.core.layers import Layer, Parameters
from glassnet.errors import GlassnetError
from glassnet.lessons.checking import MOST_STEPS
from glassnet.lessons.problem import Problem
from glassnet.lessons.trace import Check, Trace, TracedStep, run_forward, starting_network


def trace_perceptron(problem: Problem, keep: int) -> Trace:
    """The first `keep` steps are kept. Once the weights cycle, the later epochs are known without working them."""
    ends, steps, checks = [starting_network(problem)], list[TracedStep](), list[Check]()
    seen, cycle, converged = {_key(ends[0]): 0}, None, False
    while (epoch := len(ends)) <= problem.epochs and not converged and not (cycle and len(steps) >= keep):
        if epoch * len(problem.inputs) > MOST_STEPS:
            raise GlassnetError(f"the perceptron has neither converged nor cycled in {epoch:,} epochs; lower 'epochs'")
        runs = [_epoch(problem, ends[-1], neuron) for neuron in range(problem.sizes[-1])]
        for example in range(min(len(problem.inputs), keep - len(steps))):
            before = steps[-1].after if steps else ends[0]
            steps.append(_step(problem, before, epoch, example, [run.presentations[example] for run in runs]))
        ends.append(_network(ends[0], runs))
        if len(steps) == epoch * len(problem.inputs):
            checks.append(check(problem, ends[-1]))
        converged = all(run.converged for run in runs)
        if not (converged or cycle) and seen.setdefault(_key(ends[-1]), epoch) != epoch:
            cycle = seen[_key(ends[-1])], epoch
    end, epochs_run = ends[-1], len(ends) - 1
    if cycle:
        end, epochs_run = ends[cycle[0] + (problem.epochs - cycle[0]) % (cycle[1] - cycle[0])], problem.epochs
    if not problem.epochs and problem.targets is not None:
        converged = not check(problem, end).errors.any()
    final = run_forward(problem, end, np.arange(len(problem.inputs)))
    return Trace(problem, ends[0], steps, end, final, epochs_run, checks, converged, cycle)


def check(problem: Problem, network: Parameters) -> Check:
    run, activation = run_forward(problem, network, np.arange(len(problem.inputs))), problem.layers[0].activation
    error = np.frompyfunc(lambda target, net: perceptron.error_of(int(target), net, activation, problem.rule), 2, 1)
    return Check(run, np.asarray(error(np.asarray(problem.targets), run.values.nets[0]), int))


def _epoch(problem: Problem, network: Parameters, neuron: int) -> perceptron.Training:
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


def _network(like: Parameters, neurons: list[perceptron.Training] | list[perceptron.Presentation]) -> Parameters:
    [layer] = like.layers
    biases = None if layer.biases is None else np.array([neuron.bias for neuron in neurons], object)
    return Parameters([Layer(np.stack([neuron.weights for neuron in neurons], axis=1), biases, layer.activation)])


def _step(
    problem: Problem, before: Parameters, epoch: int, example: int, seen: list[perceptron.Presentation]
) -> TracedStep:
    after = _network(before, seen)
    changes = after.map(np.copy)
    for change, old in zip(changes.arrays(), before.arrays(), strict=True):
        change -= old
    errors, run = np.array([[each.error for each in seen]]), run_forward(problem, before, np.array([example]))
    return TracedStep(epoch, problem.learning_rate, run, [errors], changes, after)


def _key(network: Parameters) -> tuple[perceptron.Number, ...]:
    return tuple(value for array in network.arrays() for value in array.ravel())
