"""Compiling kernels, and keeping their code for later runs."""
