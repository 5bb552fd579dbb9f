"""One training job, and each tool's quickest way to do it.

All train the same network on the same data, shuffled each epoch, with the same solver, rate and L2 penalty.
"""

import os
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from functools import lru_cache, partial
from itertools import pairwise
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

RATE, L2, MOMENTUM = 1e-3, 1e-4, 0.9


class Job(NamedTuple):
    sizes: tuple[int, ...]
    batch: int
    solver: str
    rows: int
    epochs: int = 10
    dtype: str = "float32"
    activation: str = "relu"
    dropout: float = 0.0
    density: float = 1.0  # below 1, the rows are sparse
    device: str = "cpu"
    precision: str = "highest"  # of JAX's products: on a recent GPU, its "default" rounds their inputs to TF32
    unroll: int = 1  # steps in each turn of JAX's loop
    bfloat16: bool = False  # for the products; the weights and the optimiser stay in float32

    @property
    def layers(self):
        """Two classes share one logistic output, as in scikit-learn."""
        return list(pairwise([*self.sizes[:-1], self.sizes[-1] if self.sizes[-1] > 2 else 1]))

    @property
    def operations(self):
        """In the products: forward, for the gradient, and for every layer but the first, back."""
        weights = [inputs * neurons for inputs, neurons in self.layers]
        return 2 * (3 * sum(weights) - weights[0]) * self.rows * self.epochs


@lru_cache(maxsize=1)
def make_data(rows, inputs, classes, dtype, density):
    """Classes from a noisy linear rule, so that there is something to learn and a loss to compare."""
    random = np.random.default_rng(0)
    if density < 1:
        X = sparse.random_array((rows, inputs), density=density, format="csr", rng=random, data_sampler=random.normal)
    else:
        X = random.normal(size=(rows, inputs))
    scores = X @ random.normal(size=(inputs, classes)) * 2 / (inputs * density) ** 0.5
    return X.astype(dtype), (scores + random.gumbel(size=scores.shape)).argmax(axis=1)


def estimator(kind, job, **more):
    settings = {"solver": job.solver, "batch_size": job.batch, "max_iter": job.epochs, "n_iter_no_change": job.epochs}
    return kind(job.sizes[1:-1], job.activation, random_state=0, **settings, **more)


def glassnet(job, X, y):
    from glassnet import MLPClassifier

    scale = "auto" if job.density == 1 else False
    settings = {"dropout": job.dropout, "device": job.device, "precision": "bfloat16" if job.bfloat16 else "auto"}
    return estimator(MLPClassifier, job, scale=scale, **settings).fit(X, y).loss_


def sklearn(job, X, y):
    from sklearn.neural_network import MLPClassifier

    return estimator(MLPClassifier, job).fit(X, y).loss_


def first_weights(job):
    random, factor = np.random.default_rng(0), 2 if job.activation == "logistic" else 6
    bounds = [(factor / (inputs + neurons)) ** 0.5 for inputs, neurons in job.layers]
    return [
        [random.uniform(-bound, bound, shape).astype(job.dtype) for shape in (pair, pair[1])]
        for pair, bound in zip(job.layers, bounds, strict=True)
    ]


def torch_epochs(job, X, y):
    """A fused optimiser, no DataLoader and no waiting. Yields each epoch's loss, and a function for the nets."""
    import torch
    from torch.nn import functional

    layers = [[torch.tensor(a, device=job.device, requires_grad=True) for a in layer] for layer in first_weights(job)]
    groups = [{"params": [w for w, _ in layers], "weight_decay": L2 / job.batch}, {"params": [b for _, b in layers]}]
    if job.solver == "adam":
        optimiser = torch.optim.Adam(groups, RATE, fused=True)
    else:
        optimiser = torch.optim.SGD(groups, RATE, MOMENTUM, nesterov=True, fused=True)
    activation = {"relu": torch.relu_, "tanh": torch.tanh_, "logistic": torch.sigmoid_}[job.activation]

    def nets(rows, dropout=0.0):
        (weights, biases), *rest = layers
        if sparse.issparse(rows):
            columns, starts, values = map(torch.from_numpy, (rows.indices, rows.indptr[:-1], rows.data))
            signal = functional.embedding_bag(columns, weights, starts, mode="sum", per_sample_weights=values) + biases
        else:
            signal = torch.addmm(biases, rows, weights)
        for weights, biases in rest:
            signal = torch.addmm(biases, functional.dropout(activation(signal), dropout, dropout > 0), weights)
        return signal

    is_binary, is_sparse = job.sizes[-1] == 2, sparse.issparse(X)
    X, y = X if is_sparse else torch.from_numpy(X), torch.from_numpy(y.astype(job.dtype)[:, None] if is_binary else y)
    X, y = X if is_sparse else X.to(job.device), y.to(job.device)
    loss_of = functional.binary_cross_entropy_with_logits if is_binary else functional.cross_entropy
    torch.manual_seed(0)
    torch.autograd.set_multithreading_enabled(False)  # or each backward pass on a GPU waits for another thread to wake
    for _ in range(job.epochs):
        losses = []
        for batch in torch.randperm(len(y), device=job.device).split(job.batch) if job.batch < len(y) else [None]:
            rows = X if batch is None else X[batch.numpy()] if is_sparse else X.index_select(0, batch)
            with torch.autocast("cpu", torch.bfloat16) if job.bfloat16 else nullcontext():
                logits = nets(rows, job.dropout)
            loss = loss_of(logits.float() if job.bfloat16 else logits, y if batch is None else y.index_select(0, batch))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.detach())
        sizes = np.diff([*range(0, len(y), job.batch), len(y)])
        yield (
            float(torch.stack(losses).cpu().numpy() @ sizes) / len(y),
            lambda rows: nets(torch.from_numpy(rows)).detach().numpy(),
        )


def _jax_bfloat16_product():
    """With its derivative written out, which is quicker than JAX's own, and than casting whole layers."""
    import jax
    from jax import numpy as jnp

    def plain(left, right):
        return jnp.matmul(left.astype(jnp.bfloat16), right.astype(jnp.bfloat16), preferred_element_type=jnp.float32)

    def transposed(matrix):  # the barrier makes it a copy, which XLA multiplies faster
        return jax.lax.optimization_barrier(matrix.astype(jnp.bfloat16).T)

    def back(operands, errors):
        left, right = operands
        return plain(errors, transposed(right)), plain(transposed(left), errors)

    product = jax.custom_vjp(plain)
    product.defvjp(lambda *operands: (plain(*operands), operands), back)
    return product


@lru_cache
def _jax_epoch(job):
    import jax
    from jax import numpy as jnp

    product = _jax_bfloat16_product() if job.bfloat16 else partial(jnp.matmul, precision=job.precision)

    def nets(layers, signal):
        for index, (weights, biases) in enumerate(layers):
            signal = product(jax.nn.relu(signal) if index else signal, weights) + biases
        return signal

    def loss_of(layers, rows, classes):
        z = nets(layers, rows)
        if job.sizes[-1] == 2:
            return jnp.mean(jax.nn.softplus(z[:, 0]) - classes * z[:, 0])
        return -jnp.mean(jnp.sum(jax.nn.one_hot(classes, z.shape[1]) * jax.nn.log_softmax(z), axis=1))

    def step(state, rows, classes):
        layers, means, squares, count = state
        loss, slopes = jax.value_and_grad(loss_of)(layers, rows, classes)
        slopes = [[gw + L2 / len(rows) * w, gb] for (gw, gb), (w, _) in zip(slopes, layers, strict=True)]
        if job.solver == "adam":
            means = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, means, slopes)
            squares = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, squares, slopes)
            rate = RATE * jnp.sqrt(1 - 0.999 ** (count + 1)) / (1 - 0.9 ** (count + 1))
            layers = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), layers, means, squares)
        else:
            means = jax.tree.map(lambda v, g: MOMENTUM * v - RATE * g, means, slopes)
            layers = jax.tree.map(lambda w, v, g: w + MOMENTUM * v - RATE * g, layers, means, slopes)
        return (layers, means, squares, count + 1), loss * len(rows)

    def epoch(state, X, y, order):
        whole = len(order) // job.batch * job.batch
        batches = order[:whole].reshape(-1, job.batch)
        state, losses = jax.lax.scan(lambda state, at: step(state, X[at], y[at]), state, batches, unroll=job.unroll)
        state, last = step(state, X[order[whole:]], y[order[whole:]]) if whole < len(order) else (state, 0)
        return state, (losses.sum() + last) / len(order)

    return jax.jit(epoch, donate_argnums=0), jax.jit(nets)


def jax_epochs(job, X, y):
    """The whole epoch is one compiled call. NumPy shuffles, which is far quicker than JAX's own sort."""
    import jax
    from jax import numpy as jnp

    (epoch, nets), random, layers = _jax_epoch(job), np.random.default_rng(0), first_weights(job)
    state = jax.tree.map(jnp.array, layers), *(jax.tree.map(jnp.zeros_like, layers) for _ in range(2)), jnp.float32(0)
    X, y = jax.device_put(X), jax.device_put(y.astype(np.int32))
    for _ in range(job.epochs):
        state, loss = epoch(state, X, y, random.permutation(len(y)).astype(np.int32))
        yield loss, lambda rows, layers=state[0]: np.asarray(nets(layers, rows))


TOOLS = {
    "glassnet": glassnet,
    "scikit-learn": sklearn,
    "PyTorch": lambda *job_and_data: list(torch_epochs(*job_and_data))[-1][0],
    "JAX": lambda *job_and_data: float(list(jax_epochs(*job_and_data))[-1][0]),
}


def timed(tool, job):
    """Seconds, and the last epoch's loss."""
    X, y = make_data(job.rows, job.sizes[0], job.sizes[-1], job.dtype, job.density)
    start = time.perf_counter()
    loss = TOOLS[tool](job, X, y)
    return time.perf_counter() - start, loss


def _confine(tool, threads):
    warnings.simplefilter("ignore")
    if hasattr(os, "sched_setaffinity"):  # which is also how JAX is told
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:threads])
    if tool == "PyTorch":
        import torch

        torch.set_num_threads(threads)
    threadpool_limits(threads)


def worker(tool, threads):
    """A process of its own, so that no tool's threads or memory affect another's."""
    return ProcessPoolExecutor(1, get_context("spawn"), _confine, (tool, threads))
