"""GitHub: webhooks, REST objects and the importer."""
