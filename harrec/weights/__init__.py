"""Published weights and their loaders."""
