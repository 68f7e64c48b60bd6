"""Measurements beside the peers. docs/performance.md and docs/method.md hold their figures."""
