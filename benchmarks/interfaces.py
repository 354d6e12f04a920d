"""Wall time of every command, route and page: on small inputs, and on many projects and one large project at
one and ten times the size.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

from benchmarks.histories import write_case
from benchmarks.reports import report
from benchmarks.streaming import own_metric
from tests.sources import samples, test_azure
from tests.support.agents import AgentProcess
from tests.support.processes import eventually, run
from tests.support.traffic import line

CASES = ("2x250", "100x300", "1000x300", "1x10000", "1x100000", "jquery")
QUESTIONS = (
    "when {project} --issues 30",
    "how-many {project} --by 2040-01-01",
    "what-if {project} {milestone} --days-later 7",
    "what-if {project} {milestone} --target 0.85",
    "tests {project}",
    "gate {project}",
    "digest",
)
OFFLINE = (
    "--help",
    "check",
    "forecast failures.csv",
    "rank risks.csv",
    "replay report.xml",
    "replay events",
    "replay events --config plans.yaml",
    "backtest events",
    *(f"{question} --file events" for question in QUESTIONS),
)
ONLINE = ("status", "audit", *QUESTIONS)
ROUTES = (
    "/",
    "/project?name={project}",
    "/digest",
    "/risk?project={project}&risk={risk}",
    "/assess?project={project}",
    "/metrics",
    "/api/status",
    "/api/audit",
    "/api/when?project={project}&issues=30",
    "/api/how-many?project={project}&by=2040-01-01",
    "/api/what-if?project={project}&milestone={milestone}&target=0.85",
    "/api/explain?project={project}&risk={risk}",
    "/api/risks?project={project}",
    "/api/tests?project={project}",
    "/api/gate?project={project}",
    "/api/digest",
)
HOOKS = {
    "jira": samples.jira_hook("jira:issue_updated", issue=samples.jira_issue()),
    "github": samples.github_hook("opened", issue=samples.github_issue()),
    "gitlab": samples.gitlab_hook(samples.gitlab_issue()),
    "azure": test_azure.hook("created", test_azure.revision(1)),
}
# Each is timed until it shows in the project's status.
WRITES = {
    "/api/events?project={project}": line("issue", "any", id="new", state="todo"),
    **{f"/hooks/{vendor}?project={{project}}": json.dumps(hook) for vendor, hook in HOOKS.items()},
    "/assess?project={project}": "new_risk=New&expert=Ann&probability=3&probability_sure=80",
    "/risk?project={project}": "risk=Newer&status=open",
}


def write_inputs(folder, case):
    """The tables and the report grow with the history. Returns the number of events."""
    (folder / "events").mkdir()
    events = sum(file.read_bytes().count(b"\n") for file in write_case(folder / "events", case, days=100))
    chance = random.Random(3)
    intervals = (f"{chance.expovariate(1 / 50):.1f}\n" for _ in range(events // 3))
    (folder / "failures.csv").write_text("interval\n" + "".join(intervals))
    rows = (
        f"R{risk},E{expert},{chance.choice('12345')},{chance.choice('ABCDE')}\n"
        for risk in range(1 + events // 300)
        for expert in range(20)
    )
    (folder / "risks.csv").write_text("risk,expert,probability,severity\n" + "".join(rows))
    (folder / "report.xml").write_bytes(report(events // 3))
    (folder / "plans.yaml").write_text(
        "plans: [{name: cut, when: {signal: schedule_probability, below: 0.5}}]"
    )
    return events


def subjects(agent):
    """The open milestone that is least likely to be on time, its project and one of that project's risks."""
    projects = agent.status()["projects"]
    chances = [
        (each["success"]["schedule"] or 1, name, key)
        for name, status in projects.items()
        for key, each in status["milestones"].items()
        if each["state"] == "active"
    ]
    _, project, milestone = min(chances, default=(1, min(projects), None))
    risk = next((each["risk"] for each in projects[project]["risks"]), None)
    return {"project": project, "milestone": milestone, "risk": risk}


def firing(agent):
    last = {
        (each["project"], each["plan"], each["subject"]): each["status"] for each in agent.get("/api/audit")
    }
    return next(({"alarmed": key[0], "plan": key[1]} for key in last if last[key] == "firing"), None)


def time_everything(folder, case, skipped):
    events = write_inputs(folder, case)

    def command(text, *arguments):
        result = run(*text.split(), *arguments, cwd=folder)
        answered = (0, 1, 3) if text.startswith("gate") else (0,)
        return None if result.returncode in answered else result.stderr

    def route(path, body=None):
        response = agent.http.request("GET" if body is None else "POST", path, content=body)
        return response.text if response.is_error else None

    def write(name, body):
        return route(name.removeprefix("POST "), body) or route(f"/api/status?project={about['project']}")

    def restart(_):
        agent.terminate()
        agent.start()

    def show(name, call, *arguments):
        if not any(word in name for word in skipped):
            # Once only, since a second call may be answered from a cache.
            started = time.perf_counter()
            refusal = call(name.format(**about), *arguments)
            note = f"  refused: {' '.join(refusal.split())[:90]}" if refusal else ""
            print(f"{case:<10}{time.perf_counter() - started:8.3f}  {name}{note}", flush=True)

    with AgentProcess(folder) as agent:
        about = {}
        show("send events", command, "--url", agent.url)
        eventually(lambda: own_metric(agent, "events_total") >= events, 300)
        eventually(lambda: not own_metric(agent, "projects_unscored") and agent.status()["projects"], 300)
        about = subjects(agent)
        for path in ROUTES:
            show(path, route)
        for text in ONLINE:
            show(text, command, "--url", agent.url)
        for path, body in WRITES.items():
            show(f"POST {path}", write, body)
        show("POST /api/reports?project={project}", write, (folder / "report.xml").read_bytes())
        if alarm := firing(agent):
            about |= alarm
            show("acknowledge {alarmed} {plan}", command, "--url", agent.url)
            show("POST /acknowledge?project={alarmed}&plan={plan}", write, "by=Ann")
        show("backup backup --data data", command)
        show("restore backup --data restored", command)
        show("stop, and run until ready", restart)
        show("retire {project} --yes", command, "--url", agent.url)
    for text in OFFLINE:
        show(text, command)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES, metavar="NAME or PROJECTSxEVENTS")
    parser.add_argument("--skip", action="append", default=[], help="Leave out what has this in its name.")
    options = parser.parse_args()
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            time_everything(Path(folder), case, options.skip)


if __name__ == "__main__":
    main()
