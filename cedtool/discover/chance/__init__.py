"""How often noise would give a match like this one.

The null: the recordings are independent, and each axis of a trace is steady Gaussian noise that is
as large and as smooth as that axis, but has no rhythm. A segment that stands out must also do so
once any skew is removed. `benchmarks/event_chance.py` measures how often such noise, and other
noise, passes.
"""
