"""Each fast stage against its slow twin, on the same input."""
