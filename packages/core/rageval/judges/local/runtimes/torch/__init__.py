"""Networks on torch, through transformers."""
