"""A stream says which frames are sampled, what its network is shown, and what is pooled."""
