"""Commands about risks."""
