"""The motif model and its Gibbs sampler, on arrays."""
