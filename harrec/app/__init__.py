"""The labelling page: a server on loopback, and plain JavaScript in page/. What is not about HTTP lies below it."""
