"""Contingency plans: pure decisions in `book`, and their delivery in `dispatcher`."""
