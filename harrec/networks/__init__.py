"""The networks, in `keras.ops` only, so that they run on any Keras backend."""
