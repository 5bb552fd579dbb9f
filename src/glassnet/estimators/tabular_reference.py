"""The part of their docstrings that the table estimators share."""

REFERENCE = """

    Parameters
    ----------
    hidden_layer_sizes : int, sequence of int or None
        Neurons in each hidden layer. Empty gives no hidden layer. None follows the table's size and `effort`.
    activation : str, sequence of str or None
        "silu", "relu", "leaky_relu", "tanh", "sigmoid" or "identity"; one for all hidden layers, or one for each.
        None gives half of the members "relu" and half "silu".
    leaky_slope : float
        The gradient of "leaky_relu" below zero.
    dropout : float or sequence of float
        The share of hidden neurons switched off at each step; one for all layers, or one for each.
    init : str or None
        "uniform" (±1), "xavier_normal", "xavier_uniform" or "he". None is Xavier or He, with a last layer of zeros.
    solver : str
        "adamw", "adam", "sgd" or "nesterov".
    learning_rate : float or None
        The starting rate. None is 0.01.
    schedule : str
        "cosine" (after a short warm-up), "constant", "time" or "exponential".
    schedule_decay : float or None
        d in the "time" and "exponential" schedules. None ends near a hundredth of the starting rate.
    momentum : float or None
        For "sgd" and "nesterov". None is 0.9.
    weight_decay : float or None
        Decoupled from the gradient. None is 0.2 for "adamw", or less above 20,000 rows, and otherwise 0.
    batch_size : int, "full" or None
        None is a tenth of the rows, from 8 to 160, and more on a large table.
    epochs : int or None
        None follows the table's size, and stops a member that no longer improves. Each keeps its best epoch.
    n_members : int or None
        How many networks are averaged. Each pair holds out different rows. None follows the size and `effort`.
    grow_to : int or None
        Start at `hidden_layer_sizes`, or 2, and double the layers up to this size, while that helps on held-out rows.
    effort : str
        "fast", "default" or "best".
    time_limit : float or None
        The most seconds that `fit` may take. A fit that this cuts short is not repeatable.
    class_weight : dict, "balanced" or None
        The classifier's alone. It multiplies `sample_weight`, and the probabilities are then for the weighted rows.
    column_kinds : mapping or None
        Overrides by column name ("x0", "x1", … for an array): "number", "category", "date" or "ignore".
    n_jobs : int or None
        Threads; -1 is every core. None is as many as BLAS may use. The model is the same for any number.
    device : str
        Where to train: "cpu", or with the gpu extra, "cuda" or "cuda:N". Prediction always runs on the CPU.
    random_state : int, RandomState or None
        Set it to get the same model each time.

    Attributes
    ----------
    columns_ : dict
        What was done with each column, in words.
    history_ : list of dict
        For each member, its "style", "loss" and "holdout_error" by epoch, "best_epoch", "share" and any "growth".
        From 80,000 rows up, these count rounds of about 40,000 rows, not epochs; for a Dask table, shards.
    model_ : Model
        The encoder, the networks and the targets.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """
