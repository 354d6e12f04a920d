"""The one reader of tables: CSV, TSV and xlsx, as people and spreadsheets save them."""

from riskwarden.sources.tables.cells import is_missing
from riskwarden.sources.tables.limits import MAX_TABLE_BYTES
from riskwarden.sources.tables.reader import is_workbook, read_table, read_table_file
from riskwarden.sources.tables.table import Table
from riskwarden.sources.values import fold
from riskwarden.sources.values.numbers import DecimalMark

__all__ = [
    "MAX_TABLE_BYTES",
    "DecimalMark",
    "Table",
    "fold",
    "is_missing",
    "is_workbook",
    "read_table",
    "read_table_file",
]
