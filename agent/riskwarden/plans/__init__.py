"""Contingency plans' decisions, which are pure. `actions` delivers them."""
