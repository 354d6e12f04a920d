"""Azure DevOps Boards: service hooks, REST objects and the importer."""
