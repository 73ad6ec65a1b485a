"""Clip lists, layouts and protocols."""
