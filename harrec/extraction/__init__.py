"""The one pass: decode once, feed every stream, and keep the features."""
