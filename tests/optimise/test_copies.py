"""An update that would need a copy of its table, and is only glanced at, is not made."""

import pytest
from laws import assert_keeps, planned_alike

HEAD = "fn f(w: Tensor[N], q: Tensor[N, A], y: Tensor[T], c: Scalar) ↦ "


@pytest.mark.parametrize(
    ("body", "claims"),
    [
        (
            """loop w ≔ w, z ≔ 0 for t < T do
                 if y[t] > c then (let w[y[t]] += 1 in (w, z + w[1])) else (w, w[t])""",
            "1 scatter",
        ),
        (
            """loop w ≔ w, z ≔ 0 for t < T do
                 if y[t] > c then (let w[t] ≔ z in let w[c] += 2 in (w, w[y[t]])) else (w, z)""",
            "2 scatter",
        ),
        (  # the second update is of one row
            """loop q ≔ q, z ≔ 0 for t < T do
                 if y[t] > c then (let q[t, c] += 1 in (q, most(q[z]))) else (q, 1)""",
            "2 scatter",
        ),
        ("sum((let w[y[t]] ≔ c in most(w[k] for k < 3)) for t < T)", "0 scatter"),
    ],
)
def test_no_table_is_updated_twice_over(body, claims):
    assert_keeps(planned_alike(HEAD + body), claims)
