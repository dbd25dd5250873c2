"""Each method against its whole reference, and each fast stage against its slow twin."""
