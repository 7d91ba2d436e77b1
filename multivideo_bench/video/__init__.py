"""Probing, sampling, decoding and caching frames. Knows nothing of benchmarks."""
