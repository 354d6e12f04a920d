"""Tables of work items, from any tracker."""
