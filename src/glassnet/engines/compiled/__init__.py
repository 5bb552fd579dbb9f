"""The compiled engine. From the top down:

engine        the contract: threads, and stopping on Ctrl-C
job           one operation on one member
workspace     one member's arrays, copied into a padded block of memory
layout        where each array lies in that block
records       the settings, as compiled code reads them
run           the entry point: the loop over batches
passes, losses, updates        `core`'s propagation, losses and updates, on vectors
products      matrix products: a register tile, or BLAS
elementary    exp, sigmoid and tanh on vectors
machine       the vector type and pointers, as LLVM instructions
jit           how Numba is called, and its cache
waiting       work on another thread, while this one listens for Ctrl-C

perceptron    the perceptron's rule, which stands beside the engine
"""

from glassnet.engines.compiled.engine import CompiledEngine

__all__ = ["CompiledEngine"]
