"""Translate a traced TensorFlow graph to ONNX, operator by operator. Nothing here knows what the graph computes.

tf2onnx lacks four of the operators that harrec uses, takes minutes over its graph, and fails to optimise it.
"""
