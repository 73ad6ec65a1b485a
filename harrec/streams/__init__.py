"""A stream turns a clip into class scores."""
