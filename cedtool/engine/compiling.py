"""The search's kernels allocate nothing, so they run without numba's reference counting."""

from cedtool.jit.kernels import kernel

compiled = kernel(_nrt=False, has_lanes=True)
unrolled = kernel(_nrt=False)  # slower to compile

# Inlining spares a copy of every array's descriptor, and a constant `family` picks one loop.
inlined = kernel(_nrt=False, forceinline=True)
internal = kernel(_nrt=False, never_inline=True)
