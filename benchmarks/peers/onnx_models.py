"""Fits a scikit-learn model to a file's rows, and prints onnxruntime's CPU time for a call and for a row of a batch."""

import json
import sys
import time
import timeit
import warnings

import numpy as np
import onnxruntime
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

warnings.simplefilter("ignore")
stored, leaves = np.load(sys.argv[1]), int(sys.argv[2])
MODELS = {
    "tree": DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=0),
    "forest": RandomForestClassifier(50, random_state=0),
    "network": MLPClassifier((32,), max_iter=5, random_state=0),
    "bayes": GaussianNB(),
    "svm": SVC(),
    "knn": KNeighborsClassifier(5),
}
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1


def least(work, number):
    return min(timeit.repeat(work, timer=time.process_time, number=number, repeat=3)) / number


def times(model):
    x, new = stored["x"].astype(np.float32), stored["new"].astype(np.float32)
    graph = to_onnx(model.fit(x, stored["y"]), x[:1], options={"zipmap": False})
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    label, rows = [session.get_outputs()[0].name], [{"X": row} for row in new[:100, None]]
    calls = least(lambda: [session.run(label, row) for row in rows], 1)
    return calls / len(rows), least(lambda: session.run(label, {"X": new}), 1) / len(new)


print(json.dumps({name: times(model) for name, model in MODELS.items()}))
