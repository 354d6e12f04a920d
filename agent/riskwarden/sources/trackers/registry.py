"""Finds a tracker's package by its name in the configuration's `Trackers`."""

from functools import cache
from importlib import import_module

from riskwarden.errors import InputError
from riskwarden.sources.trackers.interface import Tracker
from riskwarden_schemas.config.sources import VENDORS


@cache
def tracker_of(vendor: str) -> type[Tracker]:
    if vendor not in VENDORS:
        raise InputError(f"{vendor!r} is not a tracker: use {', '.join(VENDORS)}")
    tracker: type[Tracker] = import_module(f"riskwarden.sources.{vendor}.tracker").TRACKER
    return tracker
