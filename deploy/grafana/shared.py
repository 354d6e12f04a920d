"""What the three dashboards have in common."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from grafana_foundation_sdk.builders import dashboard
from grafana_foundation_sdk.models import dashboard as model

from deploy.grafana.panels import DATA_SOURCE, Look, Panel, figure
from deploy.settings import DEFAULTS, THRESHOLDS

SILENT_SECONDS = THRESHOLDS["silentDays"] * 86400

NUMBER = Look(decimals=0)
DECIMAL = Look("none", 2)
SHARE = Look("percentunit", 0)
DURATION = Look("dtdurations")
DATE = Look("time:YYYY-MM-DD")
TIME = Look("time:YYYY-MM-DD HH:mm")
HOURS = Look("suffix:h", 0)
LATE = Look("suffix:days", 0, [(THRESHOLDS["lateDays"], "orange")])
RED_FOR = Look("dtdurations", colours=[(THRESHOLDS["redHours"] * 3600, "red")])
PROBLEMS = Look(decimals=0, colours=[(1, "red")])
AGE = Look("dtdurations", colours=[(SILENT_SECONDS, "red")])
PROBABILITY = Look(
    "percentunit",
    0,
    [(0, "red"), (THRESHOLDS["atRiskProbability"], "orange"), (DEFAULTS.watch_below, "text")],
)
LEVEL = Look(words={1: ("I", "text"), 2: ("II", "yellow"), 3: ("III", "orange"), 4: ("IV", "red")})
TREND = Look(words={-1: ("improving", "green"), 0: ("stable", "text"), 1: ("worsening", "red")})
HEALTH = Look(words={0: ("green", "green"), 1: ("red", "red")})
STATE = Look(
    words={
        0: ("On track", "green"),
        1: ("Unknown", "text"),
        2: ("Watch", "orange"),
        3: ("Stale", "purple"),
        4: ("At risk", "red"),
    }
)
READY = Look(words={0: ("Down", "red"), 1: ("Ready", "green")})
# A replica that cannot be scraped has only `up`.
READINESS = 'riskwarden_ready{job="$job"} or up{job="$job"}'


@dataclass(frozen=True)
class Scope:
    """Writes queries for the series that a dashboard's variables select."""

    selector: str

    def series(self, name: str, *matchers: str) -> str:
        return f"riskwarden_{name}{{{', '.join((self.selector, *matchers))}}}"

    def by(self, labels: str, name: str, *matchers: str) -> str:
        """One series however often the project has moved between replicas."""
        return f"max by ({labels}) ({self.series(name, *matchers)})"

    def named(self, query: str, labels: str, info: str) -> str:
        """Adds the label `name`. `topk` picks one where a renamed subject briefly has two."""
        names = f"topk by ({labels}) (1, {self.by(f'{labels}, name', info)})"
        return f"({query}) * on ({labels}) group_left (name) {names}"

    def red_for(self) -> str:
        """0 while the tests are green."""
        since = self.by("project", "tests_red_since_timestamp_seconds")
        return f"time() - {since} or {self.by('project', 'test_health')} == 0"

    def milestones(self, labels: str) -> dict[str, tuple[str, Look]]:
        """The columns of a table of milestones."""

        def column(name: str, look: Look, *matchers: str, scale: str = "") -> tuple[str, Look]:
            return self.named(self.by(labels, name, *matchers) + scale, labels, "milestone_info"), look

        def finish(bound: str) -> tuple[str, Look]:
            return column("milestone_finish_timestamp_seconds", DATE, f'bound="{bound}"', scale=" * 1000")

        return {
            "On schedule": column("success_probability", PROBABILITY, 'objective="schedule"'),
            "On budget": column("success_probability", PROBABILITY, 'objective="budget"'),
            "Quality": column("success_probability", PROBABILITY, 'objective="quality"'),
            # A due date ends at midnight, which would read as the next day.
            "Due": column("milestone_due_timestamp_seconds", TIME, scale=" * 1000 - 1"),
            "Finish, P50": finish("p50"),
            "Finish, P85": finish("p85"),
            "P85 past due": column("milestone_late_seconds", LATE, scale=" / 86400"),
            "Stuck issues": column("milestone_stuck_issues", NUMBER),
            "Time used": column("milestone_progress_ratio", SHARE),
            "SPI": column("milestone_spi", DECIMAL),
        }


def agent_state() -> Panel:
    description = "Down if any replica is unready or cannot be scraped. Its projects are then missing here."
    return figure("Agent", description, f"min({READINESS})", READY)


def label_variable(label: str, series: str) -> dashboard.QueryVariable:
    variable = dashboard.QueryVariable(label).label(label.capitalize()).datasource(DATA_SOURCE)
    variable.query(f"label_values({series}, {label})").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    return variable.sort(model.VariableSort.ALPHABETICAL_ASC)


def start(name: str, description: str, scope: Scope, *, since: str) -> dashboard.Dashboard:
    plans = (
        dashboard.AnnotationQuery().name("Plans").datasource(DATA_SOURCE).enable(True).icon_color("orange")
    )
    plans.expr(scope.by("project, plan, subject", "plan_firing") + " == 1")
    plans.title_format("{{plan}}").text_format("{{project}}: {{subject}}")
    others = dashboard.DashboardLink("riskwarden").type(model.DashboardLinkType.DASHBOARDS)
    return (
        dashboard.Dashboard(f"riskwarden / {name.capitalize()}")
        .uid(f"riskwarden-{name}")
        .description(description)
        .tags(["riskwarden"])
        .time(f"now-{since}", "now")
        .refresh("1m")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .with_variable(dashboard.DatasourceVariable("datasource").label("Data source").type("prometheus"))
        .with_variable(label_variable("job", "riskwarden_ready"))
        .annotation(plans)
        .link(others.tags(["riskwarden"]).include_vars(True))
    )


def finish(board: dashboard.Dashboard, rows: Mapping[str, Sequence[Panel]]) -> model.Dashboard:
    ids = count(1)
    for title, panels in rows.items():
        board.with_row(dashboard.Row(title).id(next(ids)))
        for panel in panels:
            board.with_panel(panel.id(next(ids)))
    built = board.build()
    # The SDK's default would tuck these away in a menu.
    for control in (*(built.links or ()), *(built.annotations.list_val or () if built.annotations else ())):
        control.placement = None
    return built
