"""The judge that runs in this process, with no key."""
