import pytest

from glassnet import GlassnetError, explain
from glassnet.lessons.problem_file import problem_text

CLEAN = problem_text("backpropagation")
PERCEPTRON = problem_text("perceptron")
LAST = 'activation = "sigmoid"\nweights = [[-0.3], [-0.2]]'


@pytest.fixture
def worked(tmp_path):
    def work(contents):
        (path := tmp_path / "mine.toml").write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return explain(path).data

    return work


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        f"{CLEAN}# café\n".encode("cp1252"),
        CLEAN.replace("-0", "−0").replace('"sigmoid"', "“sigmoid”").replace(" = ", "\u00a0= "),
        CLEAN.replace("0.", ".").replace("[[1]]", "[[1.]]"),
        CLEAN.replace("learning_rate = 0.9", "train_biases = True") + "learning_rate = 0.9\n",
        CLEAN.replace("[[1, 0, 1]]", "[1, 0, 1]").replace("[[1]]", "1").replace("[[-0.3], [-0.2]]", "[-0.3, -0.2]"),
        CLEAN.replace('"sigmoid"', '"Logistic"').replace("0.9", '"9/10"').replace("[0.1]", "0.1"),
    ],
    ids=range(10),
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(typed, worked):
    assert worked(typed) == worked(CLEAN)


@pytest.mark.parametrize(
    ("text", "old", "new", "message"),
    [
        (CLEAN, "learning_rate", "learning_rat", "unknown key 'learning_rat'; did you mean 'learning_rate'"),
        (CLEAN, "biases = [0.1]", "bias = [0.1]", "layer 2: unknown key 'bias'; did you mean 'biases'"),
        (CLEAN, "biases = [0.1]", "thresholds = [0.1]", "a bias of the opposite sign"),
        (
            CLEAN,
            LAST,
            LAST.replace("sigmoid", "sigmod"),
            "layer 2: 'activation' cannot be 'sigmod'; did you mean 'sigmoid'",
        ),
        (CLEAN, LAST, LAST[23:], "layer 2: 'activation' is missing; it must be one of .*'sign'"),
        (CLEAN, LAST, LAST.replace("sigmoid", "step"), "layer 2: 'activation' is step, which has no slope"),
        (CLEAN, "[[-0.3], [-0.2]]", "[[-0.3, -0.2]]", "layer 2: 'weights' has 1 row, but needs 2.*swap"),
        (CLEAN, "[0.4, 0.1]", "[0,4, 0,1]", "'weights' has rows of unequal length: 2 in row 1, but 4 in row 2"),
        (CLEAN, "[0.4, 0.1]", '[0.4, "x"]', "'weights' has 'x' in row 2, where a finite number must be"),
        (CLEAN, "[0.4, 0.1]", "[0.4, nan]", "'weights' has nan in row 2"),
        (CLEAN, "[0.1]", "[0.1, 0.2]", "layer 2: 'biases' has 2 numbers, but needs 1"),
        (CLEAN, "[[1, 0, 1]]", "[[1, 0]]", "layer 1: 'weights' has 3 rows, but needs 2: one for each input"),
        (CLEAN, "[[1, 0, 1]]", "[]", "'inputs' has no numbers"),
        (CLEAN, "[[1]]", "[[1], [0]]", "'targets' has 2 rows, but needs 1"),
        (CLEAN, "[[1]]", "[[1, 0]]", "'targets' has 2 numbers in a row, but needs 1"),
        (CLEAN, "targets = [[1]]", "", "'targets' is missing.*epochs = 0"),
        (CLEAN, "0.9", "-1", "'learning_rate' must be a number of at least 0, not -1"),
        (CLEAN, "0.9", "true", "'learning_rate' must be a number"),
        (CLEAN, "0.9", "0,9", "line 5.*write decimals with a point"),
        (CLEAN, "0.9", "0.9\nepochs = 1.5", "'epochs' must be a whole number of at least 0, not 1.5"),
        (CLEAN, "0.9", "0.9\nepochs = 1e9", "'epochs' makes 1,000,000,000 steps"),
        (CLEAN, "0.9", "0.9\ndecay = 0.1", "'decay' needs schedule"),
        (CLEAN, "0.9", "0.9\nloss = sse", "put words and fractions in quotes"),
        (CLEAN, "0.9", '0.9\nloss = "cross_entropy"', "'loss' .* needs softmax outputs.*'binary_cross_entropy'"),
        (CLEAN, "0.9", "0.9\nround = {output = 3}", "'round': unknown key 'output'; did you mean 'outputs'"),
        (CLEAN, "[-0.4, 0.2]", "[-0.4, 0.2]\ndropout = 0.5", "layer 1: 'mask' is missing"),
        (CLEAN, "[-0.4, 0.2]", "[-0.4, 0.2]\nmask = [1, 0, 1]", "'mask' must be a 1 .* for each of 2 neurons"),
        (CLEAN, "[0.1]", "[0.1]\nmask = [1]", "layer 2: 'mask' is for a hidden layer"),
        (CLEAN, "0.9", '0.9\nloss = "MSE"', "'half_sse' for ½Σ"),
        (CLEAN, "0.9", "0.9\ndropout = 0.5", "'dropout' belongs to a layer"),
        (CLEAN, "[0.1]", "[0.1]\nlearning_rate = 1", "'learning_rate' is given twice"),
        (
            PERCEPTRON,
            PERCEPTRON,
            'inputs = [1, 0]\n[[layers]]\nactivation = "step"\nweights = [[1, 2]]',
            "one example or",
        ),
        (PERCEPTRON, "[[layers]]", "[layers]", r"'layers' must be .*\[\[layers\]\]"),
        (PERCEPTRON, "[[0], [1], [0]]", "[-1, 1, -1]", "'targets' must be 0 or 1.*\"sign\""),
        (PERCEPTRON, "epochs = 100", "momentum = 0.5", "'momentum' does not apply to a perceptron"),
        (PERCEPTRON, "epochs = 100", 'rule = "margin"', "'rule' can be \"margin\" only with"),
        (PERCEPTRON, PERCEPTRON, "", "'layers' is missing"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(text, old, new, message, worked):
    assert text.count(old) == 1
    with pytest.raises(GlassnetError, match=rf"mine\.toml.*{message}"):
        worked(text.replace(old, new))


def test_a_name_that_is_neither_a_file_nor_built_in():
    with pytest.raises(GlassnetError, match="no problem file 'backprop'; did you mean 'backpropagation'"):
        explain("backprop")
