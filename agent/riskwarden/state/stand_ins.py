"""Cases that stand in for tests which could not run, as after a failed set-up, import or build."""

# Ends such a case's name. It is only ever reported as failed, so its absence is its pass.
STAND_IN = " [suite error]"
