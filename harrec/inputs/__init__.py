"""From clips to network inputs: sampling, framing, augmentation and the cache."""
