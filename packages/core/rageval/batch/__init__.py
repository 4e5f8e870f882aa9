"""Scores a data set: `evaluate`, one run, and Ray."""
