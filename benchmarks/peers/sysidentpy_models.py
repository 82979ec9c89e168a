"""Prints SysIdentPy's CPU time to fit a model of each degree, and its error in a free run over a second log."""

import json
import sys
import time

import numpy as np
from sysidentpy.basis_function import Polynomial
from sysidentpy.model_structure_selection import FROLS
from sysidentpy.parameter_estimation import LeastSquares

(pump, level), (new_pump, new_level) = np.load(sys.argv[1])[..., None]
opening = len(new_level) // 20


def fitted(degree, lags):
    model = FROLS(ylag=lags, xlag=lags, basis_function=Polynomial(degree), estimator=LeastSquares())
    start = time.process_time()
    model.fit(X=pump - pump.mean(), y=level - level.mean())
    seconds, first = time.process_time() - start, opening - lags
    with np.errstate(all="ignore"):
        run = model.predict(X=new_pump[first:] - pump.mean(), y=new_level[first:opening] - level.mean()) + level.mean()
        return float(np.nan_to_num(np.sqrt(np.mean((run[lags:] - new_level[opening:]) ** 2)), nan=np.inf)), seconds


print(json.dumps([min(fitted(degree, lags) for lags in (2, 5, 10, 20)) for degree in (1, 2)]))
