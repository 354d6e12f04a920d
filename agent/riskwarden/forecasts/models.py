"""Loads networks, and refuses any that does not match its manifest."""

import hashlib
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from riskwarden.errors import InputError
from riskwarden_schemas.config import Config
from riskwarden_schemas.manifest import Manifest

DEFAULT_FOLDER = Path(__file__).parent.parent / "models"
logger = logging.getLogger(__name__)


def open_network(network: bytes) -> Any:
    # Imported late, so that a command which scores nothing does not wait for it.
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])


class Model:
    def __init__(self, manifest_path: Path) -> None:
        self.path = manifest_path.with_suffix(".onnx")
        try:
            self.manifest = msgspec.json.decode(manifest_path.read_bytes(), type=Manifest)
            self._network = self.path.read_bytes()
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"model {manifest_path}: {error}") from None
        if hashlib.sha256(self._network).hexdigest() != self.manifest.sha256:
            raise InputError(f"model {self.path} does not match the checksum in its manifest")

    @cached_property
    def session(self) -> Any:
        try:
            session = open_network(self._network)
        except Exception as error:  # onnxruntime's errors share no base class.
            raise InputError(f"model {self.path} cannot be run: {error}") from None
        width, listed = session.get_inputs()[0].shape[-1], len(self.manifest.features)
        if width != listed:
            raise InputError(f"model {self.path} takes {width} inputs, but its manifest lists {listed}")
        return session

    def run(self, rows: ArrayLike) -> NDArray[np.float64]:
        """The network's last output: a classifier's probabilities, or a regressor's values."""
        source, result = self._ends
        inputs = np.asarray(rows, dtype=np.float32)
        # onnxruntime sums a lone row in another order, and a result must not depend on its batch.
        is_lone = inputs.ndim == 2 and len(inputs) == 1
        (values,) = self.session.run([result], {source: inputs.repeat(2, axis=0) if is_lone else inputs})
        return np.asarray(values[: len(values) // 2] if is_lone else values, dtype=np.float64)

    @cached_property
    def _ends(self) -> tuple[str, str]:
        return self.session.get_inputs()[0].name, self.session.get_outputs()[-1].name


class Models:
    """The default models, with those in the user's folder in place of any of the same name."""

    def __init__(self, folder: Path | None = None) -> None:
        self._defaults = _load(DEFAULT_FOLDER)
        self.by_name = dict(self._defaults)
        if folder is not None:
            if not folder.is_dir():
                raise InputError(f"the models folder {folder} does not exist")
            own = _load(folder)
            for model in own.values():
                _ = model.session  # A broken model is refused now, not at its first use.
            self.by_name |= own

    @classmethod
    def from_config(cls, config: Config) -> Self:
        return cls(Path(config.models) if config.models else None)

    def get(self, name: str, features: Sequence[str] | None = None) -> Model:
        """`features` are the columns that the caller will feed."""
        if name not in self.by_name:
            raise InputError(f"there is no model named {name!r}")
        model = self.by_name[name]
        if features is None or list(features) == model.manifest.features:
            return model
        problem = f"model {model.path} was trained on other features: train it again with `riskwarden-train`"
        default = self._defaults.get(name)
        if default is None or list(features) != default.manifest.features:
            raise InputError(problem)
        logger.warning("The default serves in its place, because %s", problem)
        self.by_name[name] = default
        return default


def _load(folder: Path) -> dict[str, Model]:
    return {path.stem: Model(path.with_suffix(".json")) for path in sorted(folder.glob("*.onnx"))}
