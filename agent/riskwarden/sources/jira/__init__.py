"""Jira Cloud and Data Center: webhooks, REST objects and the CSV export."""
