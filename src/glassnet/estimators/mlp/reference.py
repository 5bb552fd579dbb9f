"""The docstrings of `MLPClassifier` and `MLPRegressor`."""

_SHARED = """
    hidden_layer_sizes : int or sequence of int
        Neurons in each hidden layer. Raising them between calls adds neurons, and keeps what has been learned.
    activation : str or sequence of str
        "relu", "tanh", "logistic" (or "sigmoid"), "identity", "leaky_relu" or "silu"; one, or one for each layer.
    solver : "adam", "sgd" or "lbfgs"
    alpha : float
        The L2 penalty on the weights, divided by the rows in a batch.
    batch_size : int, "auto" or "full"
        "auto" is 200 rows.
    learning_rate : str
        How the rate changes. "constant"; "time", "exponential" or "cosine"; or, for sgd alone, "invscaling"
        (divided by (rows seen + 1) ** power_t) or "adaptive" (divided by 5 when the loss stops falling).
    learning_rate_init : float
        The starting rate.
    power_t : float
        For "invscaling".
    max_iter : int
        The most epochs in one call of `fit`. With `grow_to`, the most at each size.
    shuffle : bool
        Take the rows in a new order each epoch.
    random_state : int, RandomState or None
        For the first weights, the shuffles, the held-out rows and dropout.
    tol, n_iter_no_change : float, int
        Stop after more than `n_iter_no_change` epochs in which the loss fell by less than `tol`.
    verbose : bool or int
        Print a line for each epoch.
    warm_start : bool
        Let `fit` go on from the last call, as if that had not ended.
    momentum, nesterovs_momentum : float, bool
        For sgd.
    early_stopping : bool
        Stop on the validation loss, and keep the weights of its best epoch. Not for lbfgs.
    validation_fraction : float
        The share of the rows that early stopping and growth hold out, unless `fit` is given `X_val`.
    beta_1, beta_2, epsilon : float
        For adam.
    max_fun : int
        The most times that lbfgs works out the loss.
    scale : "auto" or bool
        Standardise inside the model. "auto" does so for X, and for y, if its largest column's root mean square is
        above 10 or below 0.1 in the first call.
    dropout : float or sequence of float
        The share of hidden neurons switched off at each step; one, or one for each layer.
    leaky_slope : float
        The gradient of "leaky_relu" below zero.
    init : str
        "auto" (as scikit-learn), "uniform", "xavier_normal", "xavier_uniform" or "he".
    init_range : (float, float)
        For "uniform".
    schedule_decay : float or None
        d in "time" and "exponential". None leaves about a hundredth of the rate after `schedule_epochs`.
    schedule_epochs : int or None
        The length of a schedule, over all calls. None is `max_iter` as it was when the schedule began.
    grow_to : int or None
        Start at `hidden_layer_sizes` and double the layers, up to this size, while that helps on held-out rows.
    callback : callable or None
        Called with the model after each epoch. It may read, score or save it, and returns True to stop.
    progress : bool
        Show a progress bar on stderr.
    n_jobs : int or None
        The most threads; -1 is every core. None is as many as BLAS may use. The model is the same for any number.
    device : str
        Where to train: "cpu", or with the gpu extra, "cuda" or "cuda:N". Prediction always runs on the CPU.

    Attributes
    ----------
    coefs_, intercepts_ : list of ndarray
        Each layer's weights, as [from][to], and its biases, for raw data. They may be assigned to.
    loss_, loss_curve_, best_loss_
        The last epoch's training loss, every epoch's, and the least (None when the best epoch is kept).
    validation_loss_curve_, validation_scores_ : list of float or None
        After each epoch: the loss with no penalty, and the accuracy or R².
    best_validation_loss_, best_epoch_, best_validation_score_
        The least validation loss, its epoch (from 1), and the highest score of any epoch.
    growth_ : list of dict or None
        For each size: "hidden_layer_sizes", "first_epoch", its least validation "error", and "is_kept".
    n_iter_, t_ : int
        The last call's epochs, and the rows seen in all calls.
    n_layers_, n_outputs_, out_activation_, n_features_in_, feature_names_in_
        As in scikit-learn.
"""

CLASSIFIER = f"""A multi-layer perceptron for two classes, many, or several labels. It stands in for scikit-learn's.

    Parameters
    ----------
    loss : "log_loss" or "squared_error"
        "squared_error" is ½·Σ(t − o)² on sigmoid outputs, as in the textbooks.
    class_weight : dict, "balanced" or None
        A factor on each class's loss. "balanced" gives every class the same total.
    label_smoothing : float
        The part of each target that is shared equally among the classes.{_SHARED}    classes_ : ndarray
        The labels, in order.
    """

REGRESSOR = f"""A multi-layer perceptron for one quantity or several. It stands in for scikit-learn's.

    Parameters
    ----------
    loss : "squared_error" or "poisson"
        "poisson" is for counts, and predicts through an exponential.{_SHARED}    """
