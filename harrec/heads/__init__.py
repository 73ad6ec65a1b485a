"""From features to class probabilities: the discriminant, paper 2's steps, fusion, and unknown footage."""
