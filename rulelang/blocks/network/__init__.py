"""The `network` block.

## Layers

- Each layer reads the one above it, unless you add an argument such as `from: [inputs, hidden]`.
- The default hidden layer is `relu` for classes, and `tanh` for numbers.
- The outputs are named after the last layer: `y`, or `y1`, `y2`... Declare an `output` to give
  another name, or labels.
- An input with labels becomes a 0 or 1 for each label. With only two labels it is one number, which
  is 1 for the second.
- Two classes may share one output neuron.
- Written weights have a row for each neuron, and a `bias` that is left out is 0.
- `.layers.hidden.weights` gives one layer's weights, which apply to the prepared inputs. `.weights`
  gives all the numbers in one vector.

## Training

- The network standardizes numbers, fills gaps and encodes labels by itself.
- `adam` and `backprop` can't train a `step` layer.
- The loss is cross-entropy for `softmax`, and for `sigmoid` classes under `adam`. Otherwise it is
  half the squared error.
- `adam` keeps the weights small (weight decay), and more so when the rows are few or noisy.
- Validation holds back whole groups, or the latest rows of a log.
- Training that diverges is an error, and the message suggests a learning rate.

## Sequences

A `recurrent` layer (an Elman network) takes the rows of a table as successive time steps, and its
memory starts at 0. From Python, call `start()` and then `step` for each reading.

It is trained in time order, and looks back only to the start of each batch. Rows with no target are
stepped through, but not trained on. In an `evaluate`, each tested stretch starts from a memory
of 0.
"""

from rulelang.blocks.network import settings
from rulelang.blocks.network.check import check_network
from rulelang.check.kinds import Kind
from rulelang.stdlib.learning.networks.rules import RULES

NETWORK = Kind(
    "A neural network of named layers, with weights written by hand or learned.",
    check_network,
    {"block": settings.OF_BLOCK},
    operators={settings.TRAIN.name: RULES},
    is_readable=True,
    has_weights=True,
)
