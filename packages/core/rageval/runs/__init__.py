"""Results: kept in run files, summarised and exported."""
