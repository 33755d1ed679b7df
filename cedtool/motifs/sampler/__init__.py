"""Finding motifs with the Gibbs sampler of Emonet, Varadarajan and Odobez (CVPR 2011).

    search      the way in: runs the chains, follows the best, and keeps checkpoints
    chain       what a chain does in each round, on growing `subsamples` of the `observations`
    summary     the motifs and occurrences that the last chain's samples give
    moves       merges, splits and other moves of the search, scored with `mixture`
    sweep       one Gibbs sweep: `seating`, then `relabelling`, on the arrays of a `workspace`
    state       a chain's variables, their counts and their probability under the `prior`

As in the Chinese restaurant process, an observation's *seat* is the occurrence that it belongs to,
or the background.
"""
