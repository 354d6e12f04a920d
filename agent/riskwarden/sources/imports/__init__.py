"""Backfill from trackers' REST interfaces."""
