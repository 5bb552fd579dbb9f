"""Training speed over many shapes, beside scikit-learn and PyTorch.

    python benchmarks/sweep.py [--seconds S] [--all]

Each point gets as many rows as glassnet takes about S seconds on, within limits. A peer keeps its better time of one
thread and two; glassnet is given two, and chooses for itself. Exits 1 if a peer is faster anywhere by over 5%.
"""

import argparse
import sys
import time
from itertools import product

import numpy as np
from trainers import Job, timed, worker

WIDTHS, BATCHES, FULL = (8, 32, 128, 512, 1024), (1, 8, 64, 512, None), 8192
VARIANTS = {
    "float32": {},
    "float64": {"dtype": "float64"},
    "tanh": {"activation": "tanh"},
    "sigmoid": {"activation": "logistic"},
    "dropout": {"dropout": 0.2},
    "sparse": {"density": 0.01},
}


def job_at(variant, width, batch, seconds):
    """Two hidden layers and Adam. A full batch is 8,192 rows, or fewer for the widest."""
    sizes = (5000 if variant == "sparse" else 32, width, width, 5)
    weights = 32 * width + width**2
    step_seconds = 1e-4 + (weights + sizes[0] * width) * 5e-10 + (batch or 0) * weights * 3e-11
    rows = (
        FULL // (4 if width > 256 else 1) if batch is None else batch * int(np.clip(seconds / step_seconds / 3, 8, 200))
    )
    return Job(sizes, batch or rows, "adam", max(rows, 48), 3 if batch else 10, **VARIANTS[variant])


def lead(job, workers):
    """How many times as long the quickest peer takes, and which that is."""
    times = {}
    for (tool, _), process in workers.items():
        if not (tool == "scikit-learn" and job.dropout):
            time.sleep(0.05)
            best = min(process.submit(timed, tool, job).result()[0] for _ in range(2))
            times[tool] = min(best, times.get(tool, np.inf))
    ours = times.pop("glassnet")
    return min((taken / ours, tool) for tool, taken in times.items())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=0.05)
    parser.add_argument("--all", action="store_true", help="print every point")
    parser.add_argument("--only", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    arguments = parser.parse_args()
    tools = [("glassnet", 2), *product(("scikit-learn", "PyTorch"), (1, 2))]
    workers, least = {key: worker(*key) for key in tools}, np.inf
    print("| variant | least lead | where | median lead | greatest lead |\n|---|---|---|---|---|")
    for variant in arguments.only:
        leads = {}
        for width, batch in product(WIDTHS, BATCHES):
            ratio, peer = lead(job_at(variant, width, batch, arguments.seconds), workers)
            leads[f"width {width:,}, batch {batch or 'full'}, over {peer}"] = ratio
        if arguments.all:
            print("\n".join(f"{ratio:8.2f}  {point}" for point, ratio in leads.items()), file=sys.stderr)
        worst, ratios = min(leads, key=leads.get), list(leads.values())
        print(
            f"| {variant} | {leads[worst]:.2f}× | {worst} | {np.median(ratios):.1f}× | {max(ratios):.0f}× |", flush=True
        )
        least = min(least, leads[worst])
    sys.exit(f"a peer is {1 / least:.2f} times as fast at one point" if least < 1 / 1.05 else None)


if __name__ == "__main__":
    main()
