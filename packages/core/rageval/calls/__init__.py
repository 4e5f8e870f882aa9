"""What stands between a judge and a paid endpoint: limits, retries, cache and the bill."""
