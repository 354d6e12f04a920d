"""Test reports, as runners write them."""
