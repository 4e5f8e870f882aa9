"""Adapts the local judge to a team's labels."""
