"""Drives a partition's plans as the runtime does, with statuses written out by hand."""

from datetime import timedelta

import msgspec
import yaml
from msgspec.structs import replace

from riskwarden.config import check_plans
from riskwarden.runtime.plans import PartitionPlans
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


class HeldDeliveries:
    """Stands in for the dispatcher, and sends nothing."""

    def __init__(self):
        self.owed, self.alerts, self.reported = [], [], []

    def offer(self, owner, deliveries, alerts):
        self.owed, self.alerts = deliveries, alerts

    def results(self, owner):
        reported, self.reported = self.reported, []
        return reported

    def count(self, action, outcome):
        pass


class PlanRunner:
    def __init__(self, config, now=NOW, dispatcher=None, stored=None):
        self.now, self.stored, self.dispatcher = now, stored or {}, dispatcher or HeldDeliveries()
        self.produced, self.refusals, self.statuses = [], {}, {}
        self.restart(config)

    def show(self, fields, after=1, project="web", loading=(), **more):
        """Reviews a project `after` seconds later, and returns the statuses of the transitions."""
        self.now += timedelta(seconds=after)
        last_event = {"tracker": self.now, "tests": self.now, "assessments": self.now}
        status = replace(FULL, **{"last_event": last_event, **fields, **more})
        self.plans.review({project: status}, self.now, loading)
        return self.commit(project)

    def wait(self, seconds):
        """Lets time pass while caught up, and returns the projects that are due."""
        self.now += timedelta(seconds=seconds)
        due = self.plans.due(self.now)
        self.commit()
        return due

    def commit(self, project="web"):
        before = {each.key for each in self.audit(project)}
        changes = self.plans.prepare(self.refusals)
        self.stored = {
            key: value for key, value in (self.stored | changes.state).items() if value is not None
        }
        self.produced += changes.actions
        self.statuses |= {
            name: self.plans.concluded(name, FULL).plans for name in self.plans.committed([project])
        }
        self.made = [each for each in self.audit(project) if each.key not in before]
        return [transition.status for transition in self.made]

    def restart(self, config=None):
        self.config = config or self.config
        state = dict(sorted(self.stored.items()))
        self.plans = PartitionPlans(0, state, self.config, "http://127.0.0.1:9464", self.dispatcher)
        self.commit()

    def audit(self, project="web"):
        return self.plans.audit.get(project, [])

    def states(self, project="web"):
        return {(each.plan, each.subject): each.state for each in self.statuses[project]}

    def owed(self):
        return [(each.action, each.transition.status) for each in self.dispatcher.owed]
