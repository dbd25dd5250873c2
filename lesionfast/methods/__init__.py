"""One module per method, and the steps that they share."""
