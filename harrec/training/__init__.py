"""Fit a stream on the training side of a fold."""
