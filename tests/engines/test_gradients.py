"""Every engine against finite differences and against PyTorch."""

import numpy as np
import pytest
from scipy import sparse

from glassnet.core.layers import PerGroup
from glassnet.engines import masks
from tests.engines.cases import RULE_OPTIONS, assert_close, build, flat, generate
from tests.engines.roster import FAST_ENGINES, make_engine


@pytest.fixture(scope="module", params=["reference", *FAST_ENGINES])
def engine(request):
    return make_engine(request.param)


@pytest.mark.parametrize("case", generate(mixtures=20, without=[*RULE_OPTIONS, "batch_size", "dropout"]))
def test_finite_differences(engine, case):
    member, order = build(case)
    weights = member.examples.weights
    scale = 1 if member.objective.reduction == "mean" else len(order) if weights is None else weights.sum()
    [(_, gradient)] = engine.loss_and_gradient([member], [order])

    def loss_at(array, place, shift):
        kept, array.flat[place] = array.flat[place], array.flat[place] + shift
        [(loss, _)] = engine.loss_and_gradient([member], [order])
        array.flat[place] = kept
        return loss.total * scale

    random, claimed, measured = np.random.default_rng(1), [], []
    for array, slopes in zip(member.parameters.arrays(), gradient.arrays(), strict=True):
        for place in [np.abs(slopes).argmax(), *random.integers(array.size, size=4)]:
            claimed.append(slopes.flat[place])
            measured.append((loss_at(array, place, 1e-6) - loss_at(array, place, -1e-6)) / 2e-6)
    assert_close(claimed, measured, 1e-6)


class TorchTwin:
    """The same member, written with PyTorch's own layers, losses, autograd and optimisers."""

    def __init__(self, torch, member):
        self.torch, self.member = torch, member
        self.tree = member.parameters.map(lambda array: torch.tensor(array, requires_grad=True))
        rule, rows = member.rule, member.examples.rows
        self.groups = [{"params": [tensor], "group": group} for group, tensor in self.tree.grouped()]
        if rule.name == "adam":
            self.optimiser = torch.optim.AdamW(self.groups, betas=(rule.beta1, rule.beta2), eps=rule.epsilon)
        else:
            nesterov = rule.name == "nesterov" and rule.momentum > 0
            self.optimiser = torch.optim.SGD(self.groups, momentum=rule.momentum, nesterov=nesterov)
        self.inputs = rows.dense
        if part := rows.sparse:
            csr = sparse.csr_array((part.values, part.columns, part.starts), shape=(len(rows), part.width))
            self.inputs = np.hstack([rows.dense, csr.toarray()])

    def activate(self, activation, net):
        functions = self.torch.nn.functional
        special = {
            "identity": lambda: net,
            "exp": net.exp,
            "softmax": lambda: net.softmax(1),
            "leaky_relu": lambda: functions.leaky_relu(net, activation.slope),
        }
        return special[activation.name]() if activation.name in special else getattr(functions, activation.name)(net)

    def losses(self, net, output, targets):
        functions, objective = self.torch.nn.functional, self.member.objective
        if targets.ndim == 1:
            targets = functions.one_hot(targets.long(), net.shape[1]).double()
        if objective.loss == "cross_entropy":
            return functions.cross_entropy(net, targets, reduction="none", label_smoothing=objective.label_smoothing)
        if objective.loss == "binary_cross_entropy":
            targets = targets.lerp(self.torch.tensor(0.5).double(), objective.label_smoothing)
            return functions.binary_cross_entropy_with_logits(net, targets, reduction="none").sum(1)
        if objective.loss == "poisson":
            return (functions.poisson_nll_loss(net, targets, reduction="none") + targets.xlogy(targets) - targets).sum(
                1
            )
        if objective.loss == "pinball":
            errors = functions.l1_loss(output, targets, reduction="none") / 2
            return (errors + (objective.quantile - 0.5) * (targets - output)).sum(1)
        return functions.mse_loss(output, targets, reduction="none").sum(1) / (2 if objective.loss == "half_sse" else 1)

    def step(self, batch, number, rate):
        member, tensor = self.member, self.torch.tensor
        signal = tensor(self.inputs[batch]) * (1 if self.tree.input_scale is None else self.tree.input_scale)
        for index, layer in enumerate(self.tree.layers):
            net = self.torch.nn.functional.linear(signal, layer.weights.T, layer.biases)
            signal = self.activate(layer.activation, net)
            if index < len(member.dropout):
                share = member.dropout[index]
                signal = signal * tensor(masks.kept(member.seed, number, index, signal.shape, share)) / (1 - share)
        weights = tensor(np.ones(len(batch)) if member.examples.weights is None else member.examples.weights[batch])
        loss_weights = 1 if member.examples.loss_weights is None else tensor(member.examples.loss_weights[batch])
        total = (weights * loss_weights) @ self.losses(net, signal, tensor(member.examples.targets[batch]))
        total = total + sum(getattr(member.objective.l2, g) * (t**2).sum() / 2 for g, t in self.tree.grouped())
        self.optimiser.zero_grad()
        (total / weights.sum() if member.objective.reduction == "mean" else total).backward()
        for group in self.optimiser.param_groups:
            group["lr"] = rate * getattr(member.rule.rate_factor, group["group"])
            group["weight_decay"] = getattr(member.rule.decay, group["group"])
        self.optimiser.step()
        return (total / weights.sum()).item()


@pytest.mark.parametrize("case", generate(mixtures=30, without=["epsilon_hat", "batch_size", "sample_weights"]))
def test_ten_steps_beside_pytorch(torch, engine, case):
    case = case | {"batch_size": 5, "sample_weights": "uneven"}
    if case.get("decay", PerGroup()) != PerGroup():
        case["name"] = "adam"  # PyTorch decouples the decay in AdamW alone
    member, order = build(case)
    twin, start = TorchTwin(torch, member), flat(member.parameters)
    batches = np.split(order, range(5, len(order), 5))
    assert len(batches) == 10
    losses = [twin.step(batch, number, 0.003) for number, batch in enumerate(batches)]
    [loss] = engine.train([member], [order], [np.full(10, 0.003)])
    assert_close(flat(member.parameters) - start, flat(twin.tree.map(lambda t: t.detach().numpy())) - start, 1e-9)
    assert loss.total == pytest.approx(np.average(losses, weights=[len(batch) for batch in batches]), rel=1e-10)
