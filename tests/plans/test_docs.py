import re

from riskwarden.config import load_config
from riskwarden_schemas.config.plans import ActionSettings
from tests.support.needs import ROOT

PAGE = (ROOT / "docs" / "guides/plans.md").read_text()


def test_the_examples_load(tmp_path):
    examples = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
    assert examples
    for example in examples:
        (tmp_path / "example.yaml").write_text(example)
        config = load_config(tmp_path / "example.yaml")
        assert config.plans or config.actions.alertmanagers or config.digest


def test_every_shared_setting_is_described():
    names = ActionSettings.__struct_fields__
    assert [name for name in names if f"`{name}`" not in PAGE] == []
