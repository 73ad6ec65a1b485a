"""Measurements behind the docs. Run each from the project's root: python -m benchmarks.NAME"""

import harrec  # noqa: F401 (before TensorFlow, so that oneDNN is on)
