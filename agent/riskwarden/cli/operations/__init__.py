"""Commands that run and look after an agent."""
