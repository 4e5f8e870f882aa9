"""Rules for English and Chinese text that need no model."""
