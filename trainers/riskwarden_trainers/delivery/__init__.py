"""Trains the networks behind the delivery forecasts."""
