"""Translators from what users have to events."""
