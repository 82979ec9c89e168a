"""What the tests of data files expect of a table."""

import numpy as np


def holds(table, **columns):
    np.testing.assert_equal({each.name: each.decoded().tolist() for each in table.columns}, columns)
