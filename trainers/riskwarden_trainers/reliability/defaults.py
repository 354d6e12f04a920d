"""Builds the two networks that ship with the agent."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.random import Generator
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

from riskwarden.forecasts.reliability.distributions import COUNT_CLASSES, WAIT_CLASSES
from riskwarden.forecasts.reliability.features import COUNT_FEATURES, HISTORY_FEATURES
from riskwarden.forecasts.reliability.predictor import COUNT_MODEL, WAIT_MODEL
from riskwarden_trainers.export import save_model, to_onnx
from riskwarden_trainers.reliability.examples import IntervalExamples, draw_examples

HISTORIES = 200_000
_HELD_OUT_SHARE = 20
_LAYERS = (96, 64)
# Growing batches do the work of a falling learning rate.
_BATCH_SIZES = (512, 1024, 2048)
_CHUNK = 65_536


def build_defaults(folder: Path, seed: int, histories: int = HISTORIES) -> None:
    random = np.random.default_rng(seed)
    waits, counts = draw_examples(random, histories)
    held_out_waits, held_out_counts = draw_examples(random, histories // _HELD_OUT_SHARE)

    def save(
        name: str, about: str, features: Sequence[str], network: MLPClassifier, test: IntervalExamples
    ) -> None:
        shares = np.bincount(test.classes) / len(test.classes)
        save_model(
            folder,
            name,
            to_onnx(network, len(features)),
            description=about,
            features=features,
            data=f"{histories:,} simulated failure histories",
            simulated=True,
            seed=seed,
            scores={
                "log_loss": log_loss(
                    test.classes, network.predict_proba(test.features), labels=network.classes_
                ),
                "log_loss_without_features": -np.log(shares[test.classes]).mean(),
            },
        )

    about = "The distribution of the next interval, relative to the recent mean."
    save(WAIT_MODEL, about, HISTORY_FEATURES, _fit(random, waits, WAIT_CLASSES), held_out_waits)
    about = "The distribution of the failures within a horizon, relative to the recent rate."
    save(COUNT_MODEL, about, COUNT_FEATURES, _fit(random, counts, COUNT_CLASSES), held_out_counts)


def _fit(random: Generator, examples: IntervalExamples, classes: int) -> MLPClassifier:
    """The weights are averaged over the last pass, which takes out the noise of single steps."""
    network = MLPClassifier(
        hidden_layer_sizes=_LAYERS,
        learning_rate_init=0.002,
        alpha=1e-3,
        shuffle=False,
        random_state=int(random.integers(2**31)),
    )
    for batch_size in _BATCH_SIZES:
        snapshots = []
        order = random.permutation(len(examples.classes))
        for chunk in np.array_split(order, -(-len(order) // _CHUNK)):
            network.set_params(batch_size=min(batch_size, len(chunk)))
            network.partial_fit(examples.features[chunk], examples.classes[chunk], classes=np.arange(classes))
            snapshots.append([layer.copy() for layer in network.coefs_ + network.intercepts_])
    for index, layer in enumerate(network.coefs_ + network.intercepts_):
        layer[:] = np.mean([snapshot[index] for snapshot in snapshots], axis=0)
    return network
