import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from gsilof import Detector
from tests.support.datasets import load_stream


@pytest.mark.parametrize(("name", "k", "window", "least"), [("vowels", 19, 200, 0.90), ("smtp", 8, 400, 0.85)])
def test_the_paper_preset_reaches_the_papers_accuracy(datasets, name, k, window, least):
    points, labels = load_stream(datasets, name)
    results = [Detector(preset="paper", k=k, window=window, seed=seed).process(points) for seed in range(5)]
    aucs = [roc_auc_score(labels, np.nan_to_num(result.score)) for result in results]
    assert aucs[0] >= least
    assert np.mean(aucs) >= least
