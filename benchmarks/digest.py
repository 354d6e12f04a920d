"""What one digest costs a running agent: with many small projects, and with few large ones."""

import tempfile
import time
from pathlib import Path

from benchmarks.streaming import cpu_seconds
from tests.support.agents import AgentProcess
from tests.support.events import days_ago, event
from tests.support.processes import eventually


def history(project, issues):
    """A release a month, worked on at a steady pace until today."""
    for month in range(1 + issues // 100):
        start = days_ago(30 * month + 20)
        due = days_ago(30 * month - 10).isoformat()
        yield event("milestone", start, project, id=f"r{month}", start=start.isoformat(), due=due)
    for number in range(issues):
        month, day = divmod(number, 100)
        issue = {"id": str(number), "milestones": [f"r{month}"]}
        yield event("issue", days_ago(30 * month + 20), project, state="todo", **issue)
        if (ago := 30 * month + 19 - day * 29 / min(issues, 100)) > 0:
            yield event("issue", days_ago(ago), project, state="done", **issue)


def measure(projects, issues):
    with tempfile.TemporaryDirectory() as folder, AgentProcess(Path(folder)) as agent:
        for first in range(0, projects, 50):
            batch = range(first, min(first + 50, projects))
            agent.send(*(each for number in batch for each in history(f"p{number}", issues)))
        eventually(lambda: len(agent.status()["projects"]) == projects, 600)
        cpu, start = cpu_seconds(agent.process), time.monotonic()
        digest = agent.get("/api/digest")
        cpu, wall = cpu_seconds(agent.process) - cpu, time.monotonic() - start
    lines = len(digest["markdown"].splitlines())
    print(f"{projects:,} projects of {issues:,} issues: {cpu:.1f} s of CPU, {wall:.1f} s, {lines} lines")


if __name__ == "__main__":
    measure(10_000, 10)
    measure(100, 2_000)
