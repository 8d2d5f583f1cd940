"""A reduction of a flattened tensor reads the tensor as it lies."""

import pytest
from laws import assert_keeps, planned_alike

HEAD = "fn f(x: Tensor[N, M], y: Tensor[N, M], w: Tensor[M], z: Tensor[N, M, 2]) ↦"


@pytest.mark.parametrize(
    "body",
    [
        "most(flattened(abs(x − y)))",
        "least(abs(flattened(x) − flattened(y)) + 1)",
        "most(flattened(z))",
        "sum(flattened(x · w))",
        "sum(flattened(x) · flattened(y))",
        "sum(flattened(z > 1))",
        "loop v ≔ 0 for t < 3 do most(flattened(abs(x − v · w)))",
    ],
)
def test_no_position_is_worked_out(body):
    assert_keeps(planned_alike(f"{HEAD} {body}"), "0 quotient, 0 mod")


@pytest.mark.parametrize(
    "body",
    [
        "most(flattened(x) + range(N · M))",
        "most(flattened(x) − flattened([x[i, j] for j < M, i < N]))",
        "argmax(flattened(z))",
        "let k ≔ range(max(N − 1, 0) · M) in sum(x[floor(k / max(M, 1)), mod(k, max(M, 1))])",
    ],
)
def test_other_orders_of_entries_keep_their_meaning(body):
    planned_alike(f"{HEAD} {body}")


@pytest.mark.parametrize(
    "body",
    [
        "sum(flattened({x, w, z})²)",
        "most(abs(flattened((w, 3, x))))",
        "least(flattened((x, w)) − flattened((y, w²)))",
        "flattened((x, w)) @ flattened((y, w))",
    ],
)
def test_a_nest_is_reduced_tensor_by_tensor(body):
    assert_keeps(planned_alike(f"{HEAD} {body}"), "0 scatter, 0 quotient")


@pytest.mark.parametrize(
    "body",
    [
        "sum(flattened((x, w)) · flattened((w, y)))",
        "let v ≔ flattened((w, w, 1)) in let v[0] ≔ 9 in most(v)",
        "let v ≔ [5 for i < M + 1] in let v[range(M)] ≔ w in sum(v)",
    ],
)
def test_vectors_that_are_cut_otherwise_keep_their_meaning(body):
    planned_alike(f"{HEAD} {body}")
