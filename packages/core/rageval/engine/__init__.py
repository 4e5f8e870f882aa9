"""Runs metrics over samples: concurrency, sharing, and what happens when something breaks."""
