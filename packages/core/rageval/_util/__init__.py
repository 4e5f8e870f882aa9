"""Plumbing that knows nothing of RAG."""
