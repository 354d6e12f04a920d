"""How good the forecasts would have been on a history, beside those of other methods."""
