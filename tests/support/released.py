"""The last program that wrote format 1, taken from the repository's history."""

import io
import subprocess
import sys
import tarfile

from tests.support import needs

FORMAT_1 = "3359d07"


def format_1_programs(folder):
    """A folder that holds its `riskwarden`, for `AgentProcess(programs=...)`."""
    command = [needs.program("git", "install Git"), "-C", needs.ROOT, "archive", FORMAT_1, "agent", "schemas"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode:
        needs.missing(f"commit {FORMAT_1} is needed: run `git fetch --unshallow`")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    # It imports Beautiful Soup, which is no longer installed, for tables that these tests never read.
    (folder / "riskwarden").write_text(
        f"#!{sys.executable}\n"
        "import sys, unittest.mock\n"
        f"sys.path[:0] = {[str(folder / 'agent'), str(folder / 'schemas')]}\n"
        "sys.modules['bs4'] = sys.modules['bs4.dammit'] = unittest.mock.Mock()\n"
        "from riskwarden.cli import main\n"
        "main()\n"
    )
    (folder / "riskwarden").chmod(0o755)
    return folder
