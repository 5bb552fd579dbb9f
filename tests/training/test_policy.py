import numpy as np
import pytest
from glassnet.tables.dataset import Dataset
from glassnet.tables.encoder import Encoder
from glassnet.tables.frames import as_table
from glassnet.tables.kinds import infer_readings
from glassnet.tables.targets import Answers
from glassnet.training.divergence import Explosion
from glassnet.training.tabular.calibration import calibrate
from glassnet.training.tabular.folds import deal, sample
from glassnet.training.tabular.holdout import Holdout, KeepBest
from glassnet.training.tabular.plan import Plan
from glassnet.training.tabular.recipe import Recipe
from glassnet.training.tabular.repeats import with_copies_grouped
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from glassnet.core.activations import softmax
from glassnet.core.propagation import forward
from glassnet.core.schedules import Schedule
from glassnet.engines.compiled import CompiledEngine
from glassnet.engines.reference import ReferenceEngine
from glassnet.errors import DivergenceError
from glassnet.model import last_nets
from glassnet.training.loop import Run, descend
from glassnet.training.tabular import fitting, scoring
from glassnet.training.tabular.inputs import Inputs
from tests.engines.cases import build

RANDOM = np.random.default_rng


def new_run(rate=0.1, **case):
    member, order = build(case)
    return Run(member, order, Schedule(rate), RANDOM(0).permutation)


def test_folds_share_out_every_class():
    answers = Answers("y", np.repeat([0, 1, 2], [83, 12, 5]), np.array(list("abc")))
    folds = deal(Dataset(as_table(np.ones((100, 1))), [answers]), 5, RANDOM(0))
    assert np.bincount(folds).tolist() == [20] * 5
    for label in range(3):
        assert np.ptp(np.bincount(folds[answers.values == label], minlength=5)) <= 1


@pytest.mark.parametrize(
    ("X", "y", "are_copies"),
    [
        (RANDOM(0).normal(size=(100, 3)), np.arange(100) % 2, True),
        (RANDOM(0).choice(list("acgt"), (100, 30)), np.arange(100) % 2, True),
        (RANDOM(0).integers(2, size=(100, 5)), np.arange(100) % 2, False),
        ([[f"city {n}", f"zip {n}"] for n in range(100)], np.arange(100) % 2, False),
    ],
)
def test_copies_share_a_fold_but_rows_that_repeat_by_chance_need_not(X, y, are_copies):
    table = as_table(np.tile(X, (3, 1)))
    data = Dataset(table, [Answers("y", np.tile(y, 3), np.arange(2))])
    folds = deal(with_copies_grouped(data, infer_readings(table)), 5, RANDOM(0)).reshape(3, 100)
    assert (folds == folds[0]).all() == are_copies


def test_a_sample_keeps_a_rare_class_at_its_true_weight():
    classes = (np.arange(50_000) < 4) * 1
    data = sample(Dataset(as_table(np.ones((50_000, 1))), [Answers("y", classes, np.arange(2))]), 2000, RANDOM(0))
    assert (data.answers[0].values.sum(), len(data)) == (4, pytest.approx(2000, rel=0.1))
    assert_allclose(np.bincount(data.answers[0].values, data.weights), [50_000, 4], rtol=0.1)


def test_a_callback_stops_one_member():
    runs = [new_run(), new_run()]
    descend(CompiledEngine(), runs, 5, [lambda _: setattr(runs[0], "is_finished", len(runs[0].losses) >= 2)])
    assert [len(run.losses) for run in runs] == [2, 5]
    assert runs[0].losses == runs[1].losses[:2]


def test_the_average_of_the_weights_at_the_best_epoch_is_kept_and_patience_ends_the_run():
    run, holdout, errors, engine = new_run(), Holdout(np.arange(9)), iter([3, 1, 2, 5, 0]), CompiledEngine()
    descend(engine, [run], 9, [KeepBest(engine, {run: holdout}, lambda nets, rows: next(errors), patience=2)])
    weights = []
    descend(engine, [new_run()], 2, [lambda runs: weights.append(runs[0].member.parameters.weights[0].copy())])
    assert (holdout.best_epoch, run.epoch) == (2, 4)
    assert_allclose(holdout.best.weights[0], 0.2 * weights[0] + 0.8 * weights[1])


def test_a_loss_that_explodes_but_stays_finite_stops_the_run_at_once():
    run = new_run(5, head=("sse", "identity"), hidden=())
    with pytest.raises(DivergenceError, match="epoch 1 with the learning rate 5: the loss rose"):
        descend(CompiledEngine(), [run], 50, [Explosion(CompiledEngine(), run).check_epoch])


def test_rare_large_targets_are_not_taken_for_divergence():
    member, _ = build({"head": ("sse", "identity"), "hidden": ()}, rows=1024)
    member.examples.targets[1::64] = 1000  # between the rows that are sampled
    run = Run(member, np.arange(1024), Schedule(1e-5), RANDOM(0).permutation)
    descend(CompiledEngine(), [run], 2, [Explosion(CompiledEngine(), run).check_epoch])
    assert run.losses[-1].total > 10_000


def test_calibration_undoes_overconfidence_and_a_bias():
    nets = RANDOM(0).normal(size=(20_000, 3))
    classes = (nets + RANDOM(1).gumbel(size=nets.shape)).argmax(axis=1)  # a draw from softmax(nets)
    factors, shifts = calibrate(4 * (nets - [1, 0, -1]), np.eye(3)[classes], np.ones(len(nets)), "softmax")
    assert_allclose([*factors, *shifts], [0.25, 0.25, 0.25, 1, 0, -1], atol=0.03)


def test_a_sigmoids_calibration_is_scikit_learns_logistic_regression():
    nets, weights = RANDOM(0).normal(size=(5000, 1)), RANDOM(1).random(5000)
    truth = 3 * nets - 1 + RANDOM(2).logistic(size=nets.shape) > 0
    peer = LogisticRegression(C=1e6).fit(nets, truth[:, 0], weights)
    assert_allclose(calibrate(nets, truth * 1.0, weights, "sigmoid"), [peer.coef_[0], peer.intercept_], atol=0.02)


@pytest.mark.parametrize("has_ramps", [False, True])
def test_a_network_computes_the_same_once_its_inputs_are_folded_in(has_ramps):
    X = (RANDOM(0).normal(size=(200, 4)) @ RANDOM(1).normal(size=(4, 4))).astype(object)
    X[:, 3], X[5, 0] = ["a", "b"] * 100, None
    table = as_table(X)
    encoder = Encoder.fit(table, infer_readings(table), 20)
    inputs = Inputs(encoder, table, 20)
    view, [rows] = inputs.whole(has_ramps), encoder.encode(table, np.float64, print)
    assert view.rows.width == 3 + 60 * has_ramps + 1 + 3 + 2  # values, ramps, a flag, decorrelated values, levels
    network = build({"inputs": (view.rows.width, 0), "input_scale": True})[0].parameters
    expected = forward(network, view.rows.matrix(np.arange(200))).nets[-1]
    assert_allclose(last_nets(inputs.for_encoder(network, view.used), rows), expected, atol=1e-5)


@pytest.mark.parametrize("rows", [2, 49, 1000, 10**5, 10**6, 10**7])
@pytest.mark.parametrize("numbers", [0, 1, 20, 5000])
def test_ramps_keep_the_matrix_in_bounds(rows, numbers):
    plan = Plan(Recipe(), rows, numbers, 2)
    assert plan.bins < 2 or rows * numbers * (plan.bins + 2) <= 2e8
    assert plan.members in (2, 4, 6, 8, 10)
    assert plan.rule.decay.weights == 0.2 if rows <= 20_000 else 0.01 < plan.rule.decay.weights < 0.2
    assert plan.rounds * rows / plan.rounds_per_epoch / plan.batch_size >= 200  # steps


def test_the_recipe_gives_one_model_on_either_engine():
    X = RANDOM(0).normal(size=(80, 3)).astype(object)
    X[:, 2] = ["a", "b"] * 40
    table, answers = as_table(X), Answers("y", (X[:, 0] > 0).astype(int), np.array([0, 1]))
    recipe = Recipe((9, 5), epochs=3, n_members=2, solver="sgd")
    plain, compiled = (
        fitting.Fit(Dataset(table, [answers]), infer_readings(table), recipe, seed=0)
        .run(engine)
        .model.outputs(table, print)
        for engine in (ReferenceEngine(), CompiledEngine(2))
    )
    assert_allclose(compiled, plain, atol=1e-4)
    assert plain.std() > 0.01


@pytest.mark.parametrize(("rows", "fits", "scored"), [(100, 5, 100), (2000, 1, 400)])
def test_no_scoring_fit_sees_the_rows_that_it_is_scored_on(rows, fits, scored):
    table, answers = as_table(np.arange(rows)[:, None] + 0.5), Answers("y", np.arange(rows) + 0.5)
    splits, seen = scoring.scoring_splits(Dataset(table, [answers]), None, seed=0), []

    def fit(data):
        seen.append((data.table.columns[0].values.astype(int), data.answers[0].values.astype(int)))
        recipe = Recipe((), epochs=1, n_members=1)
        return fitting.Fit(data, infer_readings(table), recipe, 0).run(CompiledEngine()).model

    assert (scoring.score_trials(scoring.try_unseen(Dataset(table, [answers]), splits, fit))[0].rows, len(seen)) == (
        scored,
        fits,
    )
    for (inputs, targets), (_, unseen) in zip(seen, splits, strict=True):
        assert inputs.tolist() == targets.tolist() == sorted(set(range(rows)) - set(unseen))


def test_scores_match_scikit_learn():
    values, guesses = RANDOM(0).normal(size=(2, 50)) * 1000
    measures = {"rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error, "r2": metrics.r2_score}
    expected = {name: measure(values, guesses) for name, measure in measures.items()}
    assert scoring.score(Answers("y", values), guesses, guesses).metrics == pytest.approx(expected)
    probabilities, truth = softmax(RANDOM(0).normal(size=(200, 3)).round()), RANDOM(1).integers(3, size=200)
    ours = scoring.score(Answers("y", truth, np.array(list("abc"))), probabilities, probabilities).metrics
    assert ours["accuracy"] == metrics.accuracy_score(truth, probabilities.argmax(axis=1))
    assert ours["log_loss"] == pytest.approx(metrics.log_loss(truth, probabilities))
    assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth, probabilities, multi_class="ovr"))
    assert_allclose(list(ours["recall"].values()), metrics.recall_score(truth, probabilities.argmax(1), average=None))
