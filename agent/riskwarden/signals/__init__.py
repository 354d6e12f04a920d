"""Each published figure, declared once, and what the figures come to."""
