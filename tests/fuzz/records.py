"""Random values that pass through records, or through named and default arguments."""

import numpy as np

from fuzz import reference
from fuzz.expressions import ADD, MAX, SUBTRACT, TIMES
from fuzz.functions import Functions
from fuzz.terms import applied

_add, _subtract, _times, _max = (reference.BINARY[x] for x in (ADD, SUBTRACT, TIMES, MAX))
_MIXED = "def mixed(a, b ≔ a, p ≔ {by ≔ 2, less ≔ b}) ≔ p.by · a − p.less"
_GAP = "def gap({a, b}) ≔ a − b"


def _swapped_thrice(a, b):
    for _ in range(3):
        a, b = _subtract(b, a), a
    return a


def _summed_thrice(a, b):
    a, b = (_add(_add(_add(np.float64(0), x), x), x) for x in (a, b))
    return _subtract(a, b)


# Each has the definitions that it needs, its text in terms of `a` and `b`, and its meaning.
_FORMS = [
    ([], "{b, inner ≔ {a}}.inner.a", lambda a, b: a),
    ([_GAP], "gap({b, other ≔ exp, a})", _subtract),
    (
        [_GAP],
        "let r ≔ {a ≔ b, b ≔ a} in let r.a += a in gap(r)",
        lambda a, b: _subtract(_add(b, a), a),
    ),
    ([], "({x ≔ a, y ≔ b} · {y ≔ a, x ≔ b} + b).y", lambda a, b: _add(_times(b, a), b)),
    ([], "let (_, {y}) ≔ max((a, {y ≔ b}), a) in y", lambda a, b: _max(b, a)),
    (
        [],
        "(if a > b then {x ≔ a, y ≔ b} else {y ≔ a, x ≔ b}).y",
        lambda a, b: np.where(a > b, b, a),
    ),
    ([], "(loop r ≔ {a, b} for k < 3 do {b ≔ r.a, a ≔ r.b − r.a}).a", _swapped_thrice),
    ([_GAP], "gap(loop r ≔ 0 for k < 3 do r + {a, b})", _summed_thrice),
    ([], "[{a, b} for k < 2][1].b", lambda a, b: b),
    ([_GAP], "gap(reshaped(flattened({a, b}), {b, a}))", lambda a, b: _subtract(b, a)),
    ([_MIXED], "mixed(b ≔ a, a ≔ b)", lambda a, b: _subtract(_times(2.0, b), a)),
    ([_MIXED], "mixed(a, p ≔ {by ≔ b})", lambda a, b: _subtract(_times(b, a), a)),
]


class Records(Functions):
    def value(self, shape, depth):
        if depth <= 0 or not self.percent or not self.chance(self.percent // 3):
            return super().value(shape, depth)
        definitions, text, meaning = self.pick(_FORMS)
        self._define(*definitions)
        operands = [self.number(shape, depth - 1) for _ in range(2)]
        # Where one has an axis of length 1 that broadcasts, their entries would not pair up.
        text = f"let (a, b) ≔ (a · ones(b), b · ones(a)) in {text}"
        form = "(let (a, b) ≔ ({}, {}) in " + text.replace("{", "{{").replace("}", "}}") + ")"
        return applied(form, lambda a, b: meaning(*np.broadcast_arrays(a, b)), operands, shape)
