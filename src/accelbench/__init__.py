"""Operator benchmarks for AI accelerators, from datasets to the paper."""
