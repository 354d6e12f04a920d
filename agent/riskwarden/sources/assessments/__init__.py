"""Risk sheets, in and out."""
