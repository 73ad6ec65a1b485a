"""The networks, in `keras.ops` only, each beside the loader of its published weights."""
