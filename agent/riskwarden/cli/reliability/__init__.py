"""Commands about failures and tests."""
