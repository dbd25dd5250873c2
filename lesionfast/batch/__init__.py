"""Many images: streams, and runs that fill an output folder."""
