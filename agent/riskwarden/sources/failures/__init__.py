"""Tables of failures."""
