"""A recogniser as a file that needs no harrec."""
