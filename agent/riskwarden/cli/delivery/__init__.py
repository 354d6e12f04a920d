"""Commands about finish dates and scope."""
