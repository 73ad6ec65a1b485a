"""Labelling with a recogniser that learns meanwhile: the labels, their file, and what to propose and ask next."""
