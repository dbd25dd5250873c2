"""Reading and writing: images, masks, overlays and tables."""
