"""From scores to decisions: comparing runs, gating a release, and checking the judge."""
