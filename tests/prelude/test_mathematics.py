"""The prelude's general mathematics, against NumPy, SciPy, scikit-learn and exact arithmetic."""

import re
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from harness import ROOT, assert_same, doorway, peak_bytes
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestCentroid

DOORWAYS = {
    "products": "(a, b, u, v) ↦ (mul(a, b), apply(a, u), transpose(a), dot(u, u), outer(u, v))",
    "solved": "(a, u, b: Tensor[N, K]) ↦ (solve(a, u), solve(a, b))",
    "summary": "(x) ↦ (total(x), count(x), mean(x), variance(x), std(x))",
    "fit": "(x, y) ↦ (coefficients(x, y), fitted(x, y), residuals(x, y))",
    "moments": "(x, y) ↦ (gram(x), moment(x, y))",
    "soft": "(z) ↦ (softmaxRows(z), relu(z))",
    "net": "(rate, x, y, a, b) ↦"
    " (outputs(x, a, b), stepFirst(rate, x, y, a, b), stepSecond(rate, x, y, a, b))",
    "apart": "(z, x) ↦ distances(z, x)",
    "minima": "(z) ↦ (lowest(z), lowest(z) · z)",
    "knn": "(z, x, g, y, k) ↦"
    " (knnShares(z, x, g, k), knnClassify(z, x, g, k), knnRegress(z, x, y, k))",
    "centroid": "(z, x, g) ↦ centroidPredict(z, x, g)",
}
OPENS = "open Prelude.Multivariate\nopen Prelude.Networks\nopen Prelude.Neighbours\n"

in_each_way = pytest.mark.parametrize("way", ["interpreter", "default", "numba"])
on_both_targets = pytest.mark.parametrize("way", ["default", "numba"])


def call(name, way, *args):
    return doorway(f"{OPENS}fn {name}{DOORWAYS[name]}", name, way)(*args)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_no_two_modules_of_the_prelude_define_one_public_name():
    owners = Counter(
        name
        for path in ROOT.glob("prelude/*.hb")
        for name in set(re.findall(r"^(?:def|fn) (?!_)(\w+)", path.read_text("utf-8"), re.M))
    )
    assert {"rollout", "mul", "relu"} <= set(owners)
    assert [name for name in owners if owners[name] > 1] == []


@in_each_way
def test_linear_algebra(way, rng):
    a, b, u, v, square = (rng.normal(size=size) for size in [(30, 20), (20, 5), 20, 3, (20, 20)])
    assert_same(
        call("products", way, a, b, u, v), (a @ b, a @ u, a.T, u @ u, np.outer(u, v)), 1e-12
    )
    assert_same(call("solved", way, square, square @ u, square @ b), (u, b), 1e-10)
    assert_same(call("moments", way, b, u), (b.T @ b, b.T @ u), 1e-12)
    with pytest.raises(ValueError, match="singular"):
        call("solved", way, [[1, 2], [2, 4]], [1, 1], np.eye(2))


@in_each_way
def test_statistics(way, rng):
    x = rng.normal(size=101)
    assert_same(
        call("summary", way, x), (x.sum(), 101, x.mean(), x.var(ddof=1), x.std(ddof=1)), 1e-12
    )
    assert call("summary", way, 1e12 + np.array([4, 7, 13, 16]))[3] == 30
    assert_same(call("summary", way, [5]), (5, 1, 5, np.nan, np.nan))
    assert_same(call("summary", way, []), (0, 0, np.nan, np.nan, np.nan))


def exact_fit(x, y):
    """Solve the normal equations in rational arithmetic."""
    table = np.vectorize(Fraction, otypes=[object])(np.column_stack([x, y]))
    system = table[:, :-1].T @ table
    for p in range(len(system)):
        pivot = system[p] / system[p, p]
        system -= np.outer(system[:, p], pivot)
        system[p] = pivot
    return system[:, -1].astype(float)


@in_each_way
def test_least_squares_agrees_with_scikit_learn(way):
    x, y = load_diabetes(return_X_y=True, scaled=False)
    model = LinearRegression(fit_intercept=False).fit(x, y)
    assert_same(call("fit", way, x, y), (model.coef_, model.predict(x), y - model.predict(x)), 1e-9)


@in_each_way
@pytest.mark.parametrize("degree", range(1, 13))
def test_least_squares_loses_only_the_digits_that_the_data_warrant(way, degree):
    t = np.linspace(0, 1, 40)
    x = np.vander(t, degree + 1)
    y = x.sum(1)
    error = abs(call("fit", way, x, y)[0] - exact_fit(x, y)).max()
    assert error < 1e-15 * np.linalg.cond(x)


@in_each_way
def test_least_squares_takes_any_units_and_origin(way, rng):
    x, y = rng.normal(size=(2, 30)).T, rng.normal(size=30)
    seconds = np.column_stack([np.ones(30), 1.7e9 + np.arange(30)])
    for data in [x * [1e-9, 1e12], x * [1e-170, 1e170], x * 1e-160, seconds]:
        np.testing.assert_allclose(call("fit", way, data, y)[0], exact_fit(data, y), rtol=1e-6)


@in_each_way
def test_least_squares_refuses_what_has_no_one_answer(way, rng):
    u, v, y = rng.normal(size=(3, 40))
    for columns in [(u, v, u), (u, v, 0.1 * u - 0.7 * v), (u, v, 0 * u), (u > 0, u <= 0, u == u)]:
        with pytest.raises(ValueError, match="column 2 of x is a combination of the others"):
            call("fit", way, np.column_stack(columns), y)
    # In the triangle, no column is near those before it, yet the whole is singular to rounding.
    triangle = np.eye(60) - np.triu(np.ones((60, 60)), 1)
    for x in [rng.normal(size=(2, 3)), np.zeros((0, 2)), triangle]:
        with pytest.raises(ValueError, match="combination of the others"):
            call("fit", way, x, np.ones(len(x)))
    for bad in [np.nan, np.inf]:
        with pytest.raises(ValueError, match="column 1 of x is not finite"):
            call("fit", way, [[1, 2], [3, bad], [5, 7]], [1, 2, 3])


@on_both_targets
def test_a_batch_mixes_easy_and_hard_fits(way, rng):
    x, y = rng.normal(size=(3, 20, 2)), rng.normal(size=20)
    x[1] += 1e6
    assert_same(call("fit", way, x, y)[0], [exact_fit(each, y) for each in x], 1e-8)


@in_each_way
def test_softmax_does_not_overflow(way):
    z = np.array([[1, -2, 3], [1000, 1001, 999], [-1e4, -1e4, -2e4], [0, -np.inf, 1e308]])
    assert_same(call("soft", way, z), (softmax(z, axis=1), np.maximum(z, 0)), 1e-14)


@in_each_way
def test_a_step_follows_the_numerical_gradient(way, rng):
    x, y, w1, w2 = (rng.normal(size=size) for size in [(7, 3), (7, 2), (3, 5), (5, 2)])

    def stepped(w, loss):
        nudges = 1e-6 * np.eye(w.size).reshape(-1, *w.shape)
        return w - 0.3 * np.reshape([loss(w + h) - loss(w - h) for h in nudges], w.shape) / 2e-6

    def loss(a, b):
        return ((np.maximum(x @ a, 0) @ b - y) ** 2).sum(1).mean() / 2

    first, second = stepped(w1, lambda w: loss(w, w2)), stepped(w2, lambda w: loss(w1, w))
    assert_same(
        call("net", way, 0.3, x, y, w1, w2), (np.maximum(x @ w1, 0) @ w2, first, second), 1e-7
    )


@in_each_way
@pytest.mark.parametrize("width", [1, 8, 9, 33])
def test_distances_are_accurate_far_from_the_origin(way, width, rng):
    x = rng.normal(size=(12, width)) + rng.choice([-1e9, 1e9], (12, 1))
    x[7] = x[2]
    d = call("apart", way, x[:5], x)
    np.testing.assert_allclose(d, cdist(x[:5], x, "sqeuclidean"), rtol=1e-14)
    assert_same(d[:, 7], d[:, 2])


@in_each_way
def test_lowest_is_a_mask_of_every_minimum(way):
    marks, kept = call("minima", way, [[2, 1, 1], [3, np.inf, 4]])
    assert_same((marks, kept), ([[0, 1, 1], [1, 0, 0]], [[0, 1, 1], [3, 0, 0]]))


def by_sorting(z, x, g, y, k):
    ids = cdist(z, x, "sqeuclidean").argsort(kind="stable")[:, :k]
    votes = g[ids].sum(1)
    return votes / k, np.eye(g.shape[1])[votes.argmax(1)], y[ids].mean(1)


def on_a_grid(rng, count, width):
    """Return queries and examples that tie and repeat, with classes and targets."""
    z, x = (1e9 + rng.integers(4, size=(rows, width)) for rows in (15, count))
    return z, x, np.eye(3)[rng.integers(3, size=count)], rng.normal(size=count)


@in_each_way
@pytest.mark.parametrize("width", [1, 2, 10])
def test_ties_go_to_the_lowest_index_for_every_k(way, width, rng):
    data = on_a_grid(rng, 40, width)
    for k in range(1, 41):
        assert_same(call("knn", way, *data, k), by_sorting(*data, k), 1e-13)


@on_both_targets
def test_each_instance_has_its_own_k(way, rng):
    data, ks = on_a_grid(rng, 40, 2), [1, 40, 4, 17]
    expected = zip(*(by_sorting(*data, k) for k in ks), strict=True)
    assert_same(call("knn", way, *data, ks), tuple(map(np.array, expected)), 1e-13)
    with pytest.raises(ValueError, match="k is 41"):
        call("knn", way, *data, [3, 41])


@in_each_way
def test_neighbours_are_found_among_distances_of_any_size(way, rng):
    x = np.concatenate([4.0 ** np.arange(-30, 30), 1 + 2.0**-52 * np.arange(9), [np.inf]])
    data = [[0.0]], x[:, None], np.eye(70), np.append(rng.normal(size=69), np.nan)
    for k in [1, 17, 33, 36, 69]:
        assert_same(call("knn", way, *data, k), by_sorting(*data, k), 1e-13)
    with pytest.raises(ValueError, match="query 0 has a neighbour at infinite distance"):
        call("knn", way, *data, 70)


@in_each_way
def test_neighbours_refuse_a_bad_k_or_point(way, rng):
    z, x, g, y = on_a_grid(rng, 6, 2)
    for k in [0, -1, 7, 2.5, np.nan, np.inf]:
        with pytest.raises(ValueError, match="must be a whole number from 1 to 6"):
            call("knn", way, z, x, g, y, k)
    z[3, 1] = np.nan
    with pytest.raises(ValueError, match="query 3 has a distance that is NaN"):
        call("knn", way, z, x, g, y, 2)
    with pytest.raises(ValueError, match="query 3 is at distance nan"):
        call("centroid", way, z, x, g)


@in_each_way
def test_neighbours_agree_with_scikit_learn(way):
    points, labels = load_wine(return_X_y=True)
    z, x, labels, y = points[::3], points[1::3], labels[1::3], points[1::3, 0]
    g = np.eye(3)[labels]
    for k in [1, 4, 25]:
        votes = KNeighborsClassifier(k).fit(x, labels)
        means = KNeighborsRegressor(k).fit(x, y)
        expected = votes.predict_proba(z), np.eye(3)[votes.predict(z)], means.predict(z)
        assert_same(call("knn", way, z, x, g, y, k), expected, 1e-13)
    assert_same(
        call("centroid", way, z, x, g), np.eye(3)[NearestCentroid().fit(x, labels).predict(z)]
    )


@in_each_way
def test_centroids_skip_an_empty_class_and_tie_to_the_first(way):
    x, g = [[4], [6], [0], [2]], np.eye(3)[[1, 1, 2, 2]]
    assert_same(call("centroid", way, [[3], [0], [9]], x, g), np.eye(3)[[1, 2, 1]])


@pytest.mark.parametrize("width", [8, 40])
def test_neighbours_hold_only_a_few_tables_of_distances(width, rng):
    x = rng.normal(size=(500, width))
    args = "knn", "default", x, x, np.eye(20)[rng.integers(20, size=500)], x[:, 0], 30
    assert peak_bytes(call, *args) < 7 * 500 * 500 * 8


@on_both_targets
def test_large_products_go_to_blas(way, rng, monkeypatch):
    function = doorway(f"{OPENS}fn f(a, b, y) ↦ (mul(a, b), fitted(a, y))", "f", way)
    helpers, shapes = function.__wrapped__.__globals__, []
    product = helpers["_matrix_product"]

    def recorded(a, b, *layout):
        shapes.append((a.shape, b.shape))
        return product(a, b, *layout)

    monkeypatch.setitem(helpers, "_matrix_product", recorded)
    function(rng.normal(size=(300, 20)), rng.normal(size=(20, 7)), rng.normal(size=300))
    assert {((300, 20), other) for other in [(20, 7), (300, 20), (300,), (20,)]} <= set(shapes)
