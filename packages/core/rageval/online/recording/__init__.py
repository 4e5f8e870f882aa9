"""Turns what an app does into spans. The adapters build on this."""
