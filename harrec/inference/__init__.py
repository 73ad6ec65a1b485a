"""The one predictor, and the timeline, live video and explanations that are built on it."""
