import pytest

from glassnet.training.tabular.config import ResolvedConfig, TabularConfig


@pytest.mark.parametrize("rows", [2, 49, 1000, 10**5, 10**6, 10**7])
@pytest.mark.parametrize("numbers", [0, 1, 20, 5000])
def test_bins_keep_the_matrix_in_bounds(rows, numbers):
    config = ResolvedConfig(TabularConfig(), rows, numbers, 2)
    assert config.n_bins < 2 or rows * numbers * (config.n_bins + 2) <= 2e8
    assert config.n_members in (2, 4, 6, 8, 10)
    assert config.update_rule.decay.weights == 0.2 if rows <= 20_000 else 0.01 < config.update_rule.decay.weights < 0.2
    assert config.rounds * rows / config.rounds_per_epoch / config.batch_size >= 200  # steps


@pytest.mark.parametrize(
    ("rows", "effort", "n_members"), [(1000, "default", 10), (9000, "default", 6), (9000, "best", 20)]
)
def test_a_regression_on_many_rows_has_fewer_members(rows, effort, n_members):
    config = ResolvedConfig(TabularConfig(effort=effort), rows, 5, 1, is_undated_regression=True)
    assert config.n_members == n_members


@pytest.mark.parametrize(("rows", "epochs"), [(500, None), (75_000, None), (9000, 50)])
def test_small_and_large_tables_and_given_epochs_keep_their_patience_amid_noise(rows, epochs):
    config = ResolvedConfig(TabularConfig(epochs=epochs), rows, 5, 1)
    assert config.noisy_patience == config.patience > 4
