"""Tells the terminal what happens in the demo."""

from threading import Event as Signal

from riskwarden.demo.play import FastClock
from riskwarden.formatting import day, percent
from riskwarden.runtime.agent import Agent
from riskwarden_schemas.status.milestones import MilestoneStatus


def narrate(agent: Agent, clock: FastClock, stop: Signal) -> None:
    told: set[str] = set()
    while not stop.wait(0.5):
        chances = [
            f"{name} {_chance(milestone)}"
            for name, project in sorted(agent.statuses().items())
            for milestone in project.milestones.values()
            if milestone.state == "active"
        ]
        if not chances:
            continue
        now = clock()
        lines = {day(now): f"{day(now)}  on schedule: {', '.join(chances)}"}
        for each in agent.audit(None):
            lines[each.key] = f"{'':10}  {each.status.upper()} {each.plan}, {each.project}: {each.summary}"
        if now >= clock.end:
            lines["end"] = (
                "The play has reached the present. The agent runs on, and takes your own events too."
            )
        for key, line in lines.items():
            if key not in told:
                told.add(key)
                print(line, flush=True)


def _chance(milestone: MilestoneStatus) -> str:
    priced = f" ({percent(milestone.with_risks.schedule)} with risks)" if milestone.with_risks else ""
    return percent(milestone.success.schedule) + priced
