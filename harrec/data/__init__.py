"""Annotations and their file formats, public data sets, groups and protocols."""
