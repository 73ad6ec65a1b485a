"""Each command's work from start to end. Progress goes to a listener: see `core.progress`."""
