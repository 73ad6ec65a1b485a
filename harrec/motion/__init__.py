"""Optical flow, foreground masks and paper 1's enhancement."""
