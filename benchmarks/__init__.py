"""The commands behind every figure in the docs. Run each from the repository's root, as `python -m benchmarks.NAME`."""

import unmask  # noqa: F401  It turns off telemetry before ONNX Runtime is loaded.
