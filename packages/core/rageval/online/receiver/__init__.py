"""The OTLP/HTTP receiver behind `rageval serve`."""
