"""The one reader of tables: CSV, TSV and xlsx, as people and spreadsheets save them."""

from riskwarden.sources.tables.cells import fold, is_missing
from riskwarden.sources.tables.limits import MAX_TABLE_BYTES
from riskwarden.sources.tables.numbers import DecimalMark
from riskwarden.sources.tables.reader import is_workbook, read_table, read_table_file
from riskwarden.sources.tables.table import Table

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
