import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy.stats import poisson

from tests.places import market
from workbench.places import PlaceModel
from workbench.places.model import markov_chain
from workbench.places.model.timeline import Timeline

MODES = ["static", "online", "multipass"]


def test_learning_from_later_check_ins_pays(model, later):
    static, online, multipass = (market.map3(model.rank(later, mode=m), later) for m in MODES)
    assert 0.6 < static < online - 0.01 < multipass - 0.01


@pytest.mark.parametrize("share", [0.02, 0.3, 0.77])
def test_online_never_uses_the_future(model, later, share):
    past, future = np.split(later.index, [int(share * len(later))])
    one_spot = later.iloc[0][["lat", "lon"]].to_dict()
    rewritten = pd.concat([later.loc[past], later.loc[future].assign(**one_spot, accuracy=3)])

    alone = model.rank(later.loc[past], mode="online")

    for table in (later, rewritten):
        assert_frame_equal(model.rank(table, mode="online").loc[past], alone, check_exact=True)
    # The same comparison does catch a mode that looks ahead.
    peeking = [model.rank(table, mode="multipass").loc[past] for table in (later, rewritten)]
    assert not peeking[0].equals(peeking[1])


def test_static_judges_each_check_in_alone(model, later):
    some = later.iloc[::50]
    assert_frame_equal(model.rank(some), model.rank(later).loc[some.index])


def test_multipass_forgets_its_first_guess(model, later, monkeypatch):
    fixes, counts = model.to_fixes(later), model.factors.position.counts
    guesses = [np.ones(len(counts)), counts**0.3, 1 / counts**2]
    guesses.append(np.random.default_rng(0).lognormal(0, 1.5, len(counts)))
    usual = model.rank_fixes(fixes, mode="multipass")
    for guess in guesses:
        # The first pass starts from the trained levels, so the guess takes their place.
        levels = guess / guess.sum() / model.factors.popularity.rates
        monkeypatch.setattr(
            Timeline,
            "trained_levels",
            lambda timeline, levels=levels: np.outer(levels, np.ones(len(timeline.steps))),
        )
        early, settled = (model.rank_fixes(fixes, mode="multipass", passes=n) for n in (1, 20))
        assert np.mean(early.venue[:, 0] == usual.venue[:, 0]) < 0.98
        assert np.mean(settled.venue[:, 0] == usual.venue[:, 0]) > 0.99


def test_multipass_stops_once_settled(model, later):
    assert model.rank_fixes(model.to_fixes(later), mode="multipass", passes=2).passes == 2
    assert 2 < model.rank_fixes(model.to_fixes(later), mode="multipass", passes=500).passes < 30


@pytest.mark.parametrize("mode", MODES)
def test_row_order_and_threads_change_nothing(model, earlier, later, mode, monkeypatch):
    expected = model.rank(later, mode=mode)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "5")
    shuffled = PlaceModel.fit(earlier.sample(frac=1, random_state=1))
    ranked = shuffled.rank(later.sample(frac=1, random_state=2), mode=mode)
    assert_frame_equal(ranked.loc[later.index], expected, check_exact=True)


@pytest.mark.parametrize("mode", MODES)
def test_any_time_can_be_ranked(model, later, mode):
    times = pd.to_datetime(["1950-01-01", "2024-03-01", None, "2190-01-01"])
    ranked = model.rank(later.iloc[:4].assign(time=times), mode=mode)
    assert len(ranked) == 12
    assert ranked.probability.between(0, 1, inclusive="right").all()


def test_the_chain_agrees_with_a_sum_over_every_path():
    counts, expected, gaps = np.array([[2, 0, 7]]), np.array([[3.0, 2.0, 3.0]]), np.array([0, 1, 4])
    moves = markov_chain.transition_matrices(0.2, 0.05, 0.02)
    seen = poisson.pmf(counts.T, expected.T * markov_chain.LEVELS)
    start, later = markov_chain.prior_belief(), np.linalg.matrix_power(moves[1], 4)
    paths = np.einsum("a,a,ba,b,cb,c->abc", start, seen[0], moves[1], seen[1], later, seen[2])

    likelihood = markov_chain.likelihoods(markov_chain.known_evidence(counts), expected)
    beliefs = markov_chain.forward(start[None], likelihood, gaps, moves)[0]
    markov_chain.backward(beliefs, likelihood, gaps, moves.swapaxes(1, 2).copy())

    for step, others in enumerate([(1, 2), (0, 2), (0, 1)]):
        assert beliefs[0, step] == pytest.approx(paths.sum(others) / paths.sum(), abs=1e-5)
