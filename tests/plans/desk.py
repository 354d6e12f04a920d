"""Drives a plan book as the runtime does, with statuses written out by hand."""

from datetime import timedelta

import msgspec
import yaml
from msgspec.structs import replace

from riskwarden.plans.evaluator import PlanEvaluator
from riskwarden.plans.rules import check_plans
from riskwarden_schemas.config import Config
from riskwarden_schemas.status.milestones import Success
from tests.support.statuses import FULL, MILESTONE, NOW, RISK

HOUR = 3600
LATE = "name: late, when: {signal: schedule_probability, below: 0.5}"
HOOK = "webhook: 'http://127.0.0.1:9/s3cr3t'"


def configured(*plans, more=""):
    """Each plan is the inside of a YAML flow mapping."""
    text = f"plans: [{', '.join('{' + plan + '}' for plan in plans)}]\n{more}"
    config = msgspec.convert(yaml.safe_load(text), Config, strict=False)
    check_plans(config)
    return config


def sprint(probability, **changes):
    return {"milestones": {"s12": replace(MILESTONE, success=Success(schedule=probability), **changes)}}


def risk(level):
    return {"risks": [replace(RISK, level=level)]}


class Desk:
    def __init__(self, config, now=NOW):
        self.config, self.now, self.stored = config, now, {}
        self.book = PlanEvaluator(config, "http://127.0.0.1:9464")

    def show(self, fields, after=1, project="web", **more):
        """Reviews a project `after` seconds later, and returns the statuses of the transitions."""
        self.now += timedelta(seconds=after)
        last_event = {"tracker": self.now, "tests": self.now, "assessments": self.now}
        status = replace(FULL, **{"last_event": last_event, **fields, **more})
        self.made = self.book.review({project: status}, self.now)
        self.commit()
        return [transition.status for transition in self.made]

    def wait(self, seconds):
        """Lets time pass while caught up, and returns the projects that are due."""
        self.now += timedelta(seconds=seconds)
        due = self.book.due(self.now)
        self.commit()
        return due

    def commit(self):
        merged = self.stored | self.book.take_changes()
        self.stored = {key: value for key, value in merged.items() if value is not None}

    def restart(self, config=None):
        self.config = config or self.config
        self.book = PlanEvaluator(self.config, "http://127.0.0.1:9464")
        self.book.restore(dict(sorted(self.stored.items())))

    def states(self, project="web"):
        return {(each.plan, each.subject): each.state for each in self.book.statuses(project)}

    def owed(self):
        return [(each.action, each.transition.status) for each in self.book.outbox()]
