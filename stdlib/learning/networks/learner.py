"""Learning a network from a table, with a default for all that the author leaves out."""

import math
from dataclasses import dataclass, replace

import numpy as np

from rulelang.stdlib.data.table import Column, Table
from rulelang.stdlib.data.times import time_order
from rulelang.stdlib.data.windows import fresh_starts
from rulelang.stdlib.learning import Learner, LearningError, Step, moments
from rulelang.stdlib.learning.learner import feature_rows
from rulelang.stdlib.learning.limits import verify_size
from rulelang.stdlib.learning.networks.activations import LINEAR, RELU, SIGMOID, SOFTMAX, STEP, TANH, Array
from rulelang.stdlib.learning.networks.classes import class_targets
from rulelang.stdlib.learning.networks.fit import misfits
from rulelang.stdlib.learning.networks.layers import INPUTS, Dense, Layer, Recurrent
from rulelang.stdlib.learning.networks.losses import Coincidence, CrossEntropy, Loss, SquaredError, Threshold
from rulelang.stdlib.learning.networks.network import Network
from rulelang.stdlib.learning.networks.predictor import NetworkPredictor
from rulelang.stdlib.learning.networks.rules import Adam, Delta, Hebb, Perceptron, TrainingRule
from rulelang.stdlib.learning.networks.training import Diverged, Examples, History, Schedule, explained, train
from rulelang.stdlib.learning.preparation import Standardize
from rulelang.stdlib.learning.splits import Holdout, Parting
from rulelang.stdlib.limits import MOST_BATCH_VALUES, MOST_PRODUCTS, MOST_UPDATES

HIDDEN_NEURONS = 32
SMALLEST_BATCH, LARGEST_BATCH = 32, 256  # by default
ADAM_UPDATES, PLAIN_UPDATES = 1000, 10_000  # what the default epochs come to
PATIENT_UPDATES = 200
LEAST_EXPLAINED = -0.1  # chance alone takes a network that has converged a little below 0
# Adam's default decay is a prior on the weights, so it is divided by the rows. The caps let a few exact rows be learned.
DECAY_FOR_CLASSES, DECAY_FOR_AMOUNTS = 1.0, 30.0
MOST_DECAY_FOR_CLASSES, MOST_DECAY_FOR_AMOUNTS = 0.005, 0.2


def default_layers(target: Column, rule: TrainingRule) -> tuple[Layer, ...]:
    classes = 0 if target.labels is None else len(target.labels)
    name = "answer" if target.name in ("hidden", INPUTS) else target.name
    if rule.is_single_layer:
        activation = STEP if classes or isinstance(rule, Perceptron) else LINEAR
        return (Dense(name, classes if classes > 2 else 1, activation=activation),)
    hidden = Dense("hidden", max(HIDDEN_NEURONS, 2 * classes), activation=RELU if classes else TANH)
    return hidden, Dense(name, classes or 1, ("hidden",), SOFTMAX if classes else LINEAR)


@dataclass(frozen=True, eq=False)
class NetworkLearner(Learner):
    """Arrays that the layers have already are where training starts."""

    layers: tuple[Layer, ...]
    rule: TrainingRule = Adam()  # noqa: RUF009 (it is frozen)
    epochs: int | None = None
    batch: int | None = None
    decay: float | None = None
    validation: float = 0.0
    patience: int | None = None
    shuffles: bool = True

    @property
    def default_steps(self) -> tuple[Step, ...]:
        return () if self._has_start else (Standardize(),)

    @property
    def needs_numbers(self) -> bool:
        return True

    @property
    def forgets_unseen_labels(self) -> bool:
        return not self._has_start  # weights written by hand have a place for each label

    @property
    def is_sequential(self) -> bool:
        return any(isinstance(layer, Recurrent) for layer in self.layers)

    @property
    def is_dictated(self) -> bool:
        return self._has_start and self.epochs is not None

    @property
    def _has_start(self) -> bool:
        """Numbers written by hand are meant for the data as it is, so nothing is rescaled."""
        return any(layer.arrays for layer in self.layers)

    def fit(self, table: Table, generator: np.random.Generator) -> NetworkPredictor:
        target, network = table[str(table.target)], Network(len(table.features), self.layers)
        for misfit in misfits(network, target, self.rule):
            raise LearningError(misfit.message, misfit.hint)
        last, classifies = network.last, target.labels is not None
        targets = class_targets(last, target.values) if classifies else target.values[:, None]
        weights = table.row_weights
        mean, deviation = 0.0, 1.0
        if isinstance(self.rule, Delta) and last.activation is STEP:
            # Adaline learns its sum, towards -1 and 1; only its answer goes through the step.
            network, targets = _with_last(network, replace(last, activation=LINEAR)), 2 * targets - 1
        elif not (classifies or self._has_start) and type(last) is Dense and last.activation is LINEAR:
            mean, deviation = moments.mean(target.values, weights), moments.deviation(target.values, weights)
        scaled = (targets - mean) / (deviation or 1.0)
        is_fresh = fresh_starts(table) if self.is_sequential else None
        examples, held_out = self._split(
            Examples(feature_rows(table), scaled, weights[:, None], is_fresh), table, generator
        )
        schedule = self._schedule(len(examples.inputs), classifies)
        self._verify_work(network, schedule, len(examples.inputs))
        try:
            network, history = train(self._start(network, examples, generator), examples, held_out, schedule, generator)
        except Diverged as diverged:
            message = f"Training diverged: by epoch {diverged.epoch:,} the error had grown instead of falling."
            hint = f"Lower the rate, as in `train: {self.rule.name}(rate: {self.rule.rate / 10:.2g})`."
            if abs(examples.inputs).max() > 100:
                hint += " The inputs are large, so `prepare: standardize` may help too."
            raise LearningError(message, hint) from diverged
        is_cut_short = self.epochs or self.validation or self._has_start or self.rule.is_single_layer
        if not is_cut_short and explained(network, examples) < LEAST_EXPLAINED:
            message = "Training did not converge: on its own rows, the network does worse than their average would."
            hint = "Try another `rate`, or remove `train:`. To keep it, set `epochs` and `below_baseline: allowed`."
            raise LearningError(message, hint)
        if (mean, deviation) != (0, 1):
            network, history = _in_target_units(network, history, mean, deviation)
        network = _with_last(network, replace(network.last, activation=last.activation))
        return NetworkPredictor(network, classifies, history)

    def _verify_work(self, network: Network, schedule: Schedule, rows: int) -> None:
        values = min(schedule.batch, rows) * network.neurons
        verify_size("The rows of a batch times the neurons", values, MOST_BATCH_VALUES, "Lower `batch`.")
        if not (self.validation or isinstance(self.rule, Perceptron)):  # else `epochs` may never be reached
            hint = "Lower `epochs`, or add `validation: 0.15` to stop in time."
            updates = schedule.epochs * math.ceil(rows / schedule.batch)
            verify_size("The epochs times the batches", updates, MOST_UPDATES, hint)
            products = schedule.epochs * rows * network.parameter_count
            verify_size("The epochs times the rows times the weights", products, MOST_PRODUCTS, hint)

    def _start(self, network: Network, examples: Examples, generator: np.random.Generator) -> Network:
        if isinstance(self.rule, Hebb):
            zeros = {name: np.zeros(shape) for name, shape in network.shapes(network.last).items()}
            return _with_last(network, replace(network.last, arrays={**zeros, **network.last.arrays}))
        return network.initialized(examples.inputs, generator)

    def _split(
        self, examples: Examples, table: Table, generator: np.random.Generator
    ) -> tuple[Examples, Examples | None]:
        """The rows to train on, and those to validate on: whole groups, the last in time, or a share of each class."""
        if not self.validation:
            return examples, None
        places = np.cumsum(examples.weights > 0)
        count, target, times = int(places[-1]), table[str(table.target)], table.times
        if table.groups and np.ptp(table.groups.values):
            seed, keeps_order = int(generator.integers(2**32)), self.is_sequential or None
            [[(_, is_held)]] = Parting(Holdout(self.validation), table, seed, keeps_order).repeats()
        elif self.is_sequential:
            is_held = places > count - int(count * self.validation)
        elif times:
            is_held = np.argsort(time_order(times)) >= count - int(count * self.validation)
        else:
            order = generator.permutation(count)
            order = order[np.argsort(target.values[order], kind="stable")]
            is_held = np.zeros(count, bool)
            is_held[order] = np.diff(np.floor(np.arange(count + 1) * self.validation)) > 0
        if target.labels is not None and not self.is_sequential:
            is_held &= np.isin(target.values, target.values[~is_held])  # a class's only row is for training
        if not is_held.any():
            message = f"A validation share of {self.validation:g} holds none of the {count:,} rows."
            raise LearningError(message, "Raise it, or remove `validation:`.")
        return examples.take(~is_held), examples.take(is_held)

    def _schedule(self, rows: int, classifies: bool) -> Schedule:
        rule, last = self.rule, self.layers[-1]
        if rule.is_single_layer:
            # Hebb's sum would grow with the rows. A step doesn't mind, but an amount needs their mean.
            usual_batch = rows if isinstance(rule, Hebb) and last.activation is LINEAR else 1
        else:
            usual_batch = SMALLEST_BATCH if self.is_sequential else min(max(SMALLEST_BATCH, rows // 16), LARGEST_BATCH)
        batch = self.batch or usual_batch
        in_epoch = math.ceil(rows / batch)
        updates = ADAM_UPDATES if isinstance(rule, Adam) else PLAIN_UPDATES
        if not classifies and isinstance(rule, Adam):
            updates *= 2
        fewest = 3 if rule.is_single_layer else 30
        epochs = self.epochs or (1 if isinstance(rule, Hebb) else max(fewest, math.ceil(updates / in_epoch)))
        decay, noise_decay = self.decay or 0.0, 0.0
        if self.decay is None and isinstance(rule, Adam):
            if classifies:
                decay = min(DECAY_FOR_CLASSES / rows, MOST_DECAY_FOR_CLASSES)
            else:
                noise_decay = min(DECAY_FOR_AMOUNTS / rows, MOST_DECAY_FOR_AMOUNTS)
        patience = self.patience or max(10, math.ceil(PATIENT_UPDATES / in_epoch))
        return Schedule(rule, self._loss(classifies), epochs, batch, decay, patience, self.shuffles, noise_decay)

    def _loss(self, classifies: bool) -> Loss:
        last = self.layers[-1]
        if isinstance(self.rule, Hebb):
            return Coincidence()
        if isinstance(self.rule, Perceptron):
            return Threshold()
        # The textbook's rules for a sigmoid are those of the squared error.
        is_logistic = last.activation is SIGMOID and classifies and isinstance(self.rule, Adam)
        return CrossEntropy() if type(last) is Dense and (last.activation is SOFTMAX or is_logistic) else SquaredError()


def _with_last(network: Network, last: Layer) -> Network:
    return Network(network.width, (*network.layers[:-1], last))


def _in_target_units(network: Network, history: History, mean: float, deviation: float) -> tuple[Network, History]:
    """A linear last layer can take in the target's scaling, so that a saved network needs none."""
    arrays = network.last.arrays
    unscaled: dict[str, Array] = {"weights": arrays["weights"] * deviation, "bias": arrays["bias"] * deviation + mean}
    training, validation = (
        tuple(loss * deviation * deviation for loss in each) for each in (history.training, history.validation)
    )
    return _with_last(network, replace(network.last, arrays=unscaled)), replace(
        history, training=training, validation=validation
    )
