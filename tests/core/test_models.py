import hashlib
import json
import shutil

import pytest

from riskwarden.errors import InputError
from riskwarden.forecasts.models import DEFAULT_FOLDER, Models
from riskwarden.forecasts.scorer import Scorer
from riskwarden_schemas.config import Config


@pytest.fixture
def folder(tmp_path):
    for path in DEFAULT_FOLDER.glob("next-failure.*"):
        shutil.copy(path, tmp_path)
    return tmp_path


def edit_manifest(folder, change):
    path = folder / "next-failure.json"
    manifest = json.loads(path.read_text())
    path.write_text(json.dumps(manifest | change(manifest)))


def test_a_model_in_the_users_folder_replaces_the_default(folder):
    assert Models(folder).get("next-failure").path.parent == folder


def test_a_changed_network_is_refused(folder):
    with (folder / "next-failure.onnx").open("ab") as network:
        network.write(b"\0")
    with pytest.raises(InputError, match="checksum"):
        Models(folder)


def test_a_network_without_a_manifest_is_refused(folder):
    (folder / "next-failure.json").unlink()
    with pytest.raises(InputError, match=r"next-failure\.json"):
        Models(folder)


def test_a_file_that_is_no_network_is_refused(folder):
    (folder / "next-failure.onnx").write_bytes(b"text")
    edit_manifest(folder, lambda _: {"sha256": hashlib.sha256(b"text").hexdigest()})
    with pytest.raises(InputError, match="cannot be run"):
        Models(folder)


def test_a_manifest_that_lists_too_few_features_is_refused(folder):
    edit_manifest(folder, lambda manifest: {"features": manifest["features"][1:]})
    with pytest.raises(InputError, match="inputs"):
        Models(folder)


def test_a_model_with_other_features_gives_way_to_the_default_and_says_how_to_retrain(folder, caplog):
    edit_manifest(folder, lambda manifest: {"features": manifest["features"][::-1]})
    models = Models(folder)
    Scorer(Config(), models)
    assert models.get("next-failure").path == Models().get("next-failure").path
    assert "train it again with `riskwarden-train`" in caplog.text
