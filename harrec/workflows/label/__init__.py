"""`harrec label` from start to end. TensorFlow runs in processes of its own, so the page never waits for it."""
