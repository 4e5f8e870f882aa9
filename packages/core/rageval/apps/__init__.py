"""Puts questions to an app, and scores what it did."""
