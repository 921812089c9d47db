"""Benchmarks that run the real gate on this machine. See `bench/run --help`."""
