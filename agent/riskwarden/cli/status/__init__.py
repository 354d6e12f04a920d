"""Commands that show the status."""
