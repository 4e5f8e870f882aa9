"""Reads users' tables and files into samples."""
