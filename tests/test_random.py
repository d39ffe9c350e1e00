import numba
import numpy as np
import oracle
import pytest
from helpers import LIMIT
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from banditctl.model import beta
from banditctl.model.beta import beta_draws
from banditctl.model.pending import pending_law
from banditctl.model.streams import GOLDEN, Purpose, game_keys, uniforms

LEVELS = np.array([1e-5, 1e-4, 1e-3, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99, 0.999, 0.9999, 0.99999])


def draws(a, b, keys):
    none = np.zeros(keys.size, np.int16)
    return beta_draws(none, none, a, b, keys).astype(float)


@pytest.mark.parametrize(
    ("a", "b"),
    [(1, 1), (1, 2), (3, 7), (7, 7), (2, 200), (300, 5), (0.5, 0.5), (0.2, 3), (4, 0.7), (1e5, 3e5)],
)
def test_beta_draws_follow_scipy_into_the_tails(a, b):
    sample = np.sort(draws(a, b, game_keys((a, b), range(4_000_000))))
    # Halfway between two single-precision numbers, where rounding a draw cannot carry it across.
    cuts = np.minimum(stats.beta(a, b).ppf(LEVELS), 1 - 1e-5).astype(np.float32)
    cuts = cuts.astype(float) + np.spacing(cuts) / 2
    expected = stats.beta(a, b).cdf(cuts)
    z = (sample.searchsorted(cuts) / sample.size - expected) / np.sqrt(
        expected * (1 - expected) / sample.size
    )
    assert np.abs(z).max() < LIMIT


@pytest.mark.parametrize("shape", [0.01, 1, 2, 7, 400])
def test_the_samplers_bound_is_below_the_chance_to_accept(shape):
    d, roots = shape + (shape < 1) - 1 / 3, np.linspace(0.01, 3, 4000)
    normals = (roots - 1) * np.sqrt(9 * d)
    rows = np.zeros((len(beta._ROWS), roots.size), np.float32)
    bound = numba.njit(lambda shapes, row, rows: beta._to_gammas(shapes, row, rows, row.size, False))
    bound(np.full(roots.size, shape, np.float32), normals.astype(np.float32), rows)
    log_chance = normals**2 / 2 + d * (1 - roots**3 + 3 * np.log(roots))  # Marsaglia and Tsang (2000)
    assert (rows[beta._SLACK] <= log_chance * (1 - 1e-4) + 1e-12).all()  # both are rounded
    assert (rows[beta._SLACK] > 2 * log_chance - 1e-9)[(roots > 0.26) & (roots < 2)].all()


def test_a_draw_does_not_depend_on_its_neighbours():
    keys = game_keys(1, range(10_000))
    assert np.array_equal(draws(0.7, 1.5, keys)[4321:4400], draws(0.7, 1.5, keys[4321:4400]))


def test_the_terms_of_one_pardi_sum_are_independent():
    keys = game_keys(2, range(1_000_000))
    terms = [draws(1, 2, keys + step) for step in np.arange(4, dtype=np.uint64) * GOLDEN]
    assert np.abs(np.corrcoef(terms) - np.eye(4)).max() < LIMIT / 1000


def test_streams_neither_repeat_nor_correlate_over_ten_million_games():
    keys = game_keys((1, "any problem"), range(10_000_000))
    assert np.diff(np.sort(keys)).all()
    first, bound = uniforms(keys, Purpose.OUTCOME, 0)[0] - 0.5, LIMIT / 12 / np.sqrt(keys.size)
    for lag in (1, 2, 1024, 65_536, 1 << 20):
        assert abs(np.mean(first[lag:] * first[:-lag])) < bound
    other_seed = game_keys((2, "any problem"), range(keys.size))
    for other in ((keys, Purpose.OUTCOME, 1), (keys, Purpose.TIE, 0), (other_seed, Purpose.OUTCOME, 0)):
        assert abs(np.mean(first * (uniforms(*other)[0] - 0.5))) < bound


@given(st.floats(0.01, 500), st.floats(0.01, 500), st.integers(0, 70))
def test_pending_law_is_the_lattice(a, b, u):
    assert pending_law(a, b, u) == pytest.approx(oracle.pending_law(a, b, u), abs=1e-12)


@pytest.mark.parametrize(("a", "b"), [(1, 1), (0.5, 0.5), (2, 200), (5000, 3), (0.1, 40), (20_000, 30_000)])
def test_pending_law_at_a_delay_in_the_thousands(a, b):
    assert pending_law(a, b, 5000) == pytest.approx(
        stats.betabinom(5000, a, b).pmf(range(5001)), rel=1e-8, abs=1e-17
    )


def test_pending_law_from_counts_alone():
    assert pending_law(1e-30, 3, 24)[0] == pytest.approx(1)
    assert pending_law(1e9, 1e-30, 31)[-1] == pytest.approx(1)
