"""The search's kernels allocate nothing, so they run without numba's reference counting."""

from cedtool.core.jit import kernel

compiled = kernel(_nrt=False)

# Inlining spares a copy of every array's descriptor, and a constant `family` picks one loop.
inlined = kernel(_nrt=False, forceinline=True, no_cpython_wrapper=True)
internal = kernel(_nrt=False, no_cpython_wrapper=True)
