import numpy as np
import pytest

from riskwarden.sources.tables import read_table
from riskwarden_trainers.baseline.study import train_from_table
from riskwarden_trainers.baseline.table import Design


def to_csv(columns):
    return "\n".join(",".join(map(str, row)) for row in [columns, *zip(*columns.values(), strict=True)])


@pytest.fixture(scope="session")
def past_projects():
    """SPI is 0.9 on average, and depends on size, experience and domain, but not on the office."""

    def make(count, seed=0):
        random = np.random.default_rng(seed)
        size, experience, web = (
            random.uniform(10, 50, count),
            random.integers(3, size=count),
            random.integers(2, size=count),
        )
        spi = (
            0.9
            - 0.01 * (size - 30)
            + 0.1 * (experience - 1)
            + 0.2 * (web - 0.5)
            + random.normal(0, 0.04, count)
        )
        return {
            "size": size.round(1).tolist(),
            "experience": [["Low", "Medium", "High"][code] for code in experience],
            "domain": [["embedded", "web"][code] for code in web],
            "office": random.choice(["north", "south"], count).tolist(),
            "spi": spi.round(3).tolist(),
        }

    return make


@pytest.fixture(scope="session")
def as_table():
    return lambda columns: read_table(to_csv(columns).encode(), "past.csv")


@pytest.fixture(scope="session")
def train(as_table, tmp_path_factory):
    def run(columns, metric="spi", objective=None, known=None, **design):
        out = tmp_path_factory.mktemp("baseline")
        return train_from_table(
            as_table(columns), Design(metric, **design), out, objective=objective, known=known or {}, seed=0
        )

    return run


@pytest.fixture(scope="session")
def report(train, past_projects):
    grids = {"spi": tuple(np.linspace(0.5, 1.5, 51).tolist())}
    return train(past_projects(120), grids=grids, known={"domain": "Web", "experience": "high"})
