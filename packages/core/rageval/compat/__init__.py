"""Other libraries' interfaces, as thin layers over rageval's public names."""
