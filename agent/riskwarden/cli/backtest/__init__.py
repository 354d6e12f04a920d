"""`riskwarden backtest`."""
