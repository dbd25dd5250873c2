"""Reading JPEG files."""
