"""Read and write frames."""
