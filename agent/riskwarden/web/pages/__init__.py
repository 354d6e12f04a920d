"""The agent's own web page."""
