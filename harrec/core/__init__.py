"""Settings, errors, safe file writing, the cache, downloads and the machine."""
