"""`riskwarden replay`."""

from datetime import UTC, datetime

from riskwarden.cli.offline import At, read_history
from riskwarden.cli.options import (
    AsJson,
    Columns,
    ConfigFile,
    DayFirst,
    DecimalMark,
    Files,
    ProjectName,
    print_json,
    with_columns,
)
from riskwarden.config import load_config
from riskwarden.forecasts.scorer import Scorer
from riskwarden.replay import replay
from riskwarden.sources.options import ReadOptions


def command(
    files: Files,
    project: ProjectName = None,
    config_file: ConfigFile = None,
    at: At = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    columns: Columns = None,
    as_json: AsJson = False,
) -> None:
    """Print the status that these files lead to and, with --config, when each plan would have fired."""
    config = with_columns(load_config(config_file), columns)
    events, moment = read_history(
        files, ReadOptions(config, datetime.now(UTC), project, day_first, decimal), at
    )
    status = replay(events, config, Scorer.from_config(config), moment)
    if as_json:
        print_json(status)
    else:
        from riskwarden.cli.status.view import print_status

        print_status(status)
