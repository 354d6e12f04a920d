"""The agent's one port."""
