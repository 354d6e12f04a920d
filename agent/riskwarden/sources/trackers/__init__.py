"""What the trackers' packages share."""
