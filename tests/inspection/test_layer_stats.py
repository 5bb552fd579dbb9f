import pytest

from glassnet import MLPRegressor


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_layers_gradient_and_dead_neurons_are_pytorchs(shops, torch):
    X = shops[0].iloc[:200, :3].to_numpy()
    y = shops[1][:200].to_numpy()
    model = MLPRegressor(hidden_layer_sizes=10, scale=False, max_iter=5, random_state=0).fit(X + 1, y)
    model.intercepts_[0][:3] = -99
    first, last = map(torch.tensor, model.coefs_)
    first_biases, last_biases = map(torch.tensor, model.intercepts_)
    pre_activations = (torch.tensor(X) @ first + first_biases).requires_grad_()
    predictions = (pre_activations.relu() @ last + last_biases)[:, 0]
    ((predictions - torch.tensor(y)) ** 2 / 2).sum().backward()

    [[hidden, _]] = model.report(X, y)._inspector.architectures
    assert hidden.gradient == pytest.approx(pre_activations.grad.abs().mean().item())
    assert (hidden.dead, hidden.saturated) == (0.3, None)
    assert hidden.weight_deviation == pytest.approx(model.coefs_[0].std())
