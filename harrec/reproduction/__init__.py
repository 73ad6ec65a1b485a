"""The papers' tables, rerun."""
