"""The preparation and the finishing that the training-free methods share."""
