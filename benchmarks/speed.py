"""Training speed beside scikit-learn, PyTorch and JAX.

    pip install ".[benchmarks]"
    python benchmarks/speed.py [--repeats N] [--only NAME ...] [--chart FILE]
    python benchmarks/speed.py --bfloat16 [--repeats N]    # the large networks, with each tool in both precisions

A timing is a whole fit, without compilation. Runs alternate among the tools, at one thread and at two, and each tool
keeps its best time. Exits 1 if a target is missed, or if the tools do not reach a like loss.
"""

import argparse
import platform
import sys
import time
from collections import defaultdict
from importlib.metadata import version
from itertools import product

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits
from trainers import TOOLS, Job, timed, worker

THREADS = (1, 2)
# The job, and its targets: times scikit-learn, times JAX, and the share of SGEMM's rate.
WORKLOADS = {
    "online": (Job((20, 32, 3), 1, "sgd", 2_000), 250, 2, 0),
    "default": (Job((20, 100, 2), 200, "adam", 50_000), 14, 2, 0),
    "deep": (Job((54, 256, 256, 256, 7), 256, "adam", 20_000), 3, 1.2, 0.8),
    "wide": (Job((784, 256, 10), 128, "adam", 20_000), 3, 1.2, 0.75),
}
BFLOAT16_TARGETS = {"deep": 2.2, "wide": 2.2}  # times JAX in float32


def sgemm_rates(size=2048, products=12):
    """Operations a second: over about as long as a large fit takes, and in the quickest single product."""
    a, out, seconds = np.ones((size, size), np.float32), np.zeros((size, size), np.float32), []
    b = a.copy()
    with threadpool_limits(max(THREADS)):
        for _ in range(1 + products):
            start = time.perf_counter()
            np.matmul(a, b, out=out)
            seconds.append(time.perf_counter() - start)
    return 2 * size**3 / np.array([np.mean(seconds[1:]), min(seconds)])


def measure(job, workers, repeats):
    """Best seconds by tool and threads, last losses by tool, and SGEMM's best rates in the same minutes."""
    seconds, losses, rates = dict.fromkeys(workers, np.inf), {}, 0
    for (tool, _), process in workers.items():  # to compile
        process.submit(timed, tool, job._replace(epochs=1) if tool != "JAX" else job).result()
    for _ in range(repeats):
        rates = np.maximum(rates, sgemm_rates())
        for key, process in workers.items():
            time.sleep(0.2)  # the last one's threads spin for a while
            taken, losses[key[0]] = process.submit(timed, key[0], job).result()
            seconds[key] = min(seconds[key], taken)
    return seconds, losses, rates


def compare_precisions(repeats):
    """Print the table for bfloat16, and return the failures. Every tool keeps float32 weights."""
    tools, failures = ("glassnet", "JAX", "PyTorch"), []
    workers = {(tool, threads): worker(tool, threads) for tool in tools for threads in THREADS}
    others = [(tool, bfloat16) for tool in tools for bfloat16 in (False, True)]
    others.remove(("glassnet", True))
    headings = [f"{tool}, {'bfloat16' if bfloat16 else 'float32'}" for tool, bfloat16 in others]
    print("| workload | glassnet, bfloat16 | on one thread |", " | ".join(headings), "| last loss |")
    print("|---" * 9 + "|")
    for name, target in BFLOAT16_TARGETS.items():
        job, seconds, losses = WORKLOADS[name][0], defaultdict(list), []
        for _, ((tool, threads), process), bfloat16 in product(range(1 + repeats), workers.items(), (False, True)):
            time.sleep(0.2)
            taken, loss = process.submit(timed, tool, job._replace(bfloat16=bfloat16)).result()
            seconds[tool, bfloat16, threads].append(taken)
            losses.append(loss)
        seconds = {key: min(taken[1:]) for key, taken in seconds.items()}  # the first run compiles
        best = {key[:2]: min(seconds[*key[:2], threads] for threads in THREADS) for key in seconds}
        ours = best["glassnet", True]
        cells = [name, f"{ours:.3g} s", f"{seconds['glassnet', True, 1]:.3g} s"]
        cells += [f"**{best[other] / ours:.1f}×**" for other in others]
        print("|", " | ".join(cells), f"| {min(losses):.3f} to {max(losses):.3f} |", flush=True)
        if not (figure := best["JAX", False] / ours) >= target:
            failures.append(f"{name} has {figure:.3g} against JAX in float32, and its target is {target}")
        if not np.ptp(losses) < 0.05 * np.log(job.sizes[-1]):
            failures.append(f"{name}: the losses are unlike, {losses}")
    return failures


def draw(times, path):
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, len(times), figsize=(2.8 * len(times), 2.3), sharey=True, layout="constrained")
    for ax, (name, by_tool) in zip(np.atleast_1d(axes), times.items(), strict=True):
        speeds, job = [by_tool["scikit-learn"] / each for each in by_tool.values()], WORKLOADS[name][0]
        bars = ax.barh(list(by_tool), speeds, color=["C0", "0.7", "0.7", "0.7"])
        ax.bar_label(bars, [f"{each:.{1 if each < 100 else 0}f}×" for each in speeds], padding=3)
        ax.set(xlim=(0, 1.3 * max(speeds)), xticks=[], ylim=(3.6, -0.6))
        ax.set_title(f"{'-'.join(map(str, job.sizes))}, batch {job.batch}", fontsize="medium", loc="left")
        ax.spines[["top", "right", "bottom"]].set_visible(False)
        ax.tick_params(length=0)
    figure.supxlabel("Training speed on two cores, with scikit-learn's as 1", fontsize="medium")
    figure.savefig(path)


def describe_machine():
    from glassnet.engines.compiled.machine import VECTOR_BYTES

    blas = {f"{pool['internal_api']} {pool['architecture']}" for pool in threadpool_info() if "architecture" in pool}
    versions = [f"{name} {version(name)}" for name in ("scikit-learn", "torch", "jax")]
    return ", ".join([platform.machine(), f"{VECTOR_BYTES * 8}-bit vectors", *blas, *versions])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--chart")
    parser.add_argument("--bfloat16", action="store_true")
    arguments = parser.parse_args()
    print(f"{describe_machine()}\n")
    if arguments.bfloat16:
        sys.exit("\n".join(compare_precisions(arguments.repeats)) or None)
    workers, times, failures = {(tool, n): worker(tool, n) for tool in TOOLS for n in THREADS}, {}, []
    print(
        "| workload | layers | batch | glassnet | on one thread | scikit-learn | PyTorch | JAX | GFLOP/s: of SGEMM"
        " | last loss |"
    )
    print("|---" * 10 + "|")
    for name in arguments.only:
        job, *targets = WORKLOADS[name]
        seconds, losses, (rate, burst) = measure(job, workers, arguments.repeats)
        times[name] = best = {tool: min(seconds[tool, threads] for threads in THREADS) for tool in TOOLS}
        ours, achieved = best["glassnet"], job.operations / best["glassnet"]
        cells = [name, "-".join(map(str, job.sizes)), job.batch, f"{ours:.3g} s", f"{seconds['glassnet', 1]:.3g} s"]
        cells += [f"**{best[tool] / ours:.{1 if best[tool] < 100 * ours else 0}f}×**" for tool in list(TOOLS)[1:]]
        cells += [f"{achieved / 1e9:.0f}: {achieved / rate:.0%} ({achieved / burst:.0%})"]
        cells += [f"{min(losses.values()):.3f} to {max(losses.values()):.3f}"]
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        figures = {"scikit-learn": best["scikit-learn"] / ours, "JAX": best["JAX"] / ours, "SGEMM": achieved / rate}
        for (against, figure), target in zip(figures.items(), targets, strict=True):
            if not figure >= target:
                failures.append(f"{name} has {figure:.3g} against {against}, and its target is {target}")
        if not np.ptp(list(losses.values())) < 0.05 * np.log(job.sizes[-1]):
            failures.append(f"{name}: the losses are unlike, {losses}")
    if arguments.chart:
        draw(times, arguments.chart)
    sys.exit("\n".join(failures) or None)


if __name__ == "__main__":
    main()
