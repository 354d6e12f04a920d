"""`riskwarden replay`."""

import sys
from datetime import UTC, datetime

from riskwarden.cli.offline import At, read_history, with_histories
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
from riskwarden.cli.status.options import Everything, Only
from riskwarden.config import load_config
from riskwarden.errors import InputError
from riskwarden.forecasts.scorer import Scorer
from riskwarden.formatting import some_of
from riskwarden.replay import replay, replay_as_json
from riskwarden.sources.options import ReadOptions
from riskwarden_schemas.events import ANY_PROJECT


def command(
    files: Files,
    project: ProjectName = None,
    config_file: ConfigFile = None,
    at: At = None,
    day_first: DayFirst = None,
    decimal: DecimalMark = None,
    columns: Columns = None,
    only: Only = None,
    everything: Everything = False,
    as_json: AsJson = False,
) -> None:
    """Print the status that these files lead to and, with --config, when each plan would have fired."""
    config = with_columns(load_config(config_file), columns)
    options = ReadOptions(config, datetime.now(UTC), project, day_first, decimal)
    scorer = Scorer.from_config(config)
    if as_json and only is None:
        pieces = with_histories(
            files, options, at, lambda each, time: replay_as_json(each, config, scorer, time)
        )
        sys.stdout.buffer.writelines([*pieces, b"\n"])
        return
    events, moment = read_history(files, options, at)
    held = sorted({event.project for event in events} - {ANY_PROJECT}) if only is not None else []
    if only is not None:
        events = [event for event in events if event.project in (only, ANY_PROJECT)]
    status = replay(events, config, scorer if as_json else scorer.without_track_records(), moment)
    if only is not None and only not in status.projects:
        others = some_of([name for name in held if name != only], 10) or "no project"
        raise InputError(f"--only {only!r}: the files hold {others}")
    if as_json:
        print_json(status)
    else:
        from riskwarden.cli.status.view import print_status

        print_status(status, everything=everything)
