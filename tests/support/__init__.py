"""Helpers that the test suites and the benchmarks share."""
