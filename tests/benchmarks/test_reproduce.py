import re

import numpy as np
import pytest

from benchmarks.reproduce import baselines, gsilof_paper, ti_lof_paper
from benchmarks.reproduce.page import Page, verdict
from tests.lof import naive
from tests.support.tools import ROOT

POINTS = np.random.default_rng(0).normal(size=(100, 2))


def kept_by(half, seed=0):
    detector = baselines.detector_keeping(half, seed, preset="paper", k=5, window=100)
    detector.process(POINTS)
    return np.flatnonzero(np.isin(POINTS[:50, 0], detector.window[:, 0])).tolist()


def test_the_highest_lof_baseline_keeps_the_highest():
    factors = naive.outlier_factors(POINTS, 5, 0.0)[:50]
    assert kept_by(baselines.highest_lof_half) == sorted(factors.argsort()[25:])


def test_the_random_baseline_follows_its_seed():
    first, again, other = (kept_by(baselines.random_half, seed) for seed in (1, 1, 2))
    assert len(first) == 25
    assert first == again != other


def test_plain_lof_computes_every_distance_and_the_origin_spares_some():
    plain, pruned = baselines.plain_lof(POINTS, 5), baselines.origin_ti_lof(POINTS, 5)
    assert pruned.distance_computations < plain.distance_computations == 100 * 99
    assert plain.lof.tolist() == pruned.lof.tolist() == pytest.approx(naive.outlier_factors(POINTS, 5, 0.0))


@pytest.mark.parametrize(
    ("cases", "text"), [([1, 1], "holds"), ([0, 0], "**fails**"), ([1, 0, 1], "**fails**: true in 2 of 3 cases")]
)
def test_a_claim_holds_only_in_every_case(cases, text):
    assert verdict(cases) == text


def test_the_experiments_fill_every_table_and_plot_of_the_page(tmp_path):
    published = (ROOT / "docs" / "papers.md").read_text("utf-8")
    page = Page(tmp_path / "papers.md")
    page.path.write_text(re.sub(r"(?<=-->\n)(\|.*\n)+", "STALE\n", published), "utf-8")
    points = np.random.default_rng(0).normal(size=(500, 3))
    gsilof_paper.reproduce(page, dict.fromkeys(gsilof_paper.SETUPS, (points, points[:, 0] > 2)))
    ti_lof_paper.reproduce(page, points)

    written = page.path.read_text("utf-8")
    assert "STALE" not in written
    assert len(written.splitlines()) == len(published.splitlines())
    images = {f"images/{image.name}" for image in (tmp_path / "images").iterdir()}
    assert images == set(re.findall(r"images/[\w.-]+", published))
