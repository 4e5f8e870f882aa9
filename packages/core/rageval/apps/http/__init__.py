"""An app that is only a URL."""
