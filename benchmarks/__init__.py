"""The commands behind every figure in the docs. Run each from the repository's root, as `python -m benchmarks.NAME`."""
