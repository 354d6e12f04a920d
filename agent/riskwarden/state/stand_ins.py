"""Names that readers make up, for what a test report leaves unnamed."""

# Ends the name of a case that stands in for tests which could not run, as after a failed set-up, import
# or build. It is only ever reported as failed, so its absence is its pass.
STAND_IN = " [suite error]"
# Starts the name of a shard that gave none.
UNNAMED_SHARD = "unnamed:"
