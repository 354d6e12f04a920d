"""How large a table may be."""

from riskwarden.errors import TooLargeError

MAX_TABLE_BYTES = 128 * 2**20
MAX_UNPACKED_BYTES = 64 * 2**20
MAX_CELL_CHARACTERS = 2**20
MAX_ROWS = 2**20
MAX_COLUMNS = 2**14
MAX_CELLS = 30_000_000
MAX_SHEETS = 100
MAX_ARCHIVE_MEMBERS = 10_000
MAX_XML_TAGS = 5_000_000


def check_limit(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise TooLargeError(
            f"{name}: it has more than {limit:,} {what}; split it, or leave out what is unused"
        )
