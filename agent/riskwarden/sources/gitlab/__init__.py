"""GitLab: webhooks, REST objects and the importer."""
