"""The compiled engine. From the top down:

engine        the contract: threads, and stopping on Ctrl-C
job           one operation on one member
workspace     one member's arrays, copied into a padded block of memory
layout        where each array lies in that block, and how the work is cut up
records       the settings, as compiled code reads them
run           the entry point: the loop over batches
team          sharing that loop among threads
headcount     using fewer of them while the cores are busy
passes, activations, losses, updates        `core`'s mathematics, on vectors
bfloat16      a large layer's products in that precision
lookups, binned_rows                        the sparse inputs and the bins, which need no product
lazy          steps for only those sparse inputs that a batch has
products, tiles                             matrix products, and their innermost loops
elementary    exp, log, sigmoid and tanh on vectors
machine       the vector type and pointers, as LLVM instructions
jit           how Numba is called, and its cache
versions      what to say if Numba's private parts have moved
waiting       work on another thread, while this one listens for Ctrl-C

perceptron    the perceptron's rule, which stands beside the engine
shuffle       scikit-learn's row orders, sooner
"""

from glassnet.engines.compiled.versions import naming_versions

with naming_versions():
    from glassnet.engines.compiled.engine import CompiledEngine

__all__ = ["CompiledEngine"]
