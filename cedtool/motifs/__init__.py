"""The `motifs` commands: recurring patterns of words over time, several of them at once.

    fit, apply, predict       the commands; `options` declares them
    inputs/                   any input as counts by document, step and word: a `corpus`
    sampler/                  finds the motifs of a corpus
    deconvolution             finds where known motifs occur
    occurrences, significance  merges duplicates among them, and drops those of chance
    forecasting               finds what known motifs foresee
    model, model_file         what a fit learns, and how it is stored
    shapes                    compares and stretches motifs
    results                   the tables and the folder that a command writes
    pictures, scene_pictures  motifs as charts, and on a video's scene

Time is counted in steps. A lag is a step counted from the start of an occurrence, and a cell is
one word at one step or lag.
"""
