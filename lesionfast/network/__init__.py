"""The U-Net: its description, weights, inference and confidence."""
