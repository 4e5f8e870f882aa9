"""What runs a local model's network."""
