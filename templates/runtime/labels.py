"""Refusing pandas' arguments whose labels say that they do not pair up by position."""

from typing import Any

from .shapes import _axes


def _with_labels(
    doorway: str, seen: Any, name: str, value: Any, shape: str, broadcasts: bool
) -> Any:
    """Compare the axes of a Series or a DataFrame with those `seen`, and return them all.

    Two axes pair up if they have one role: a size, or a place in the batch. An axis with
    no role may pair with any other, so there only a change of order is refused.
    """
    sizes = [None if broadcasts or not each[0] else each for each in _axes(shape)]
    roles = [*sizes[::-1], *range(value.ndim)]
    for role, labels in zip(roles, value.axes[::-1], strict=False):
        for other, its_role, its_labels in seen:
            if len(labels) != len(its_labels) or labels.equals(its_labels):
                continue
            may_pair = role == its_role or None in (role, its_role)
            is_paired = role is not None and role == its_role and other != name
            if (is_paired and _are_comparable(labels, its_labels)) or (
                may_pair and set(labels) == set(its_labels)
            ):
                raise ValueError(
                    f"{doorway}: `{other}` and `{name}` would be paired by position, but"
                    " their labels differ; line them up, as `.reindex` does, or pass"
                    " `.to_numpy()` to go by position"
                )
        seen = [*seen, (name, role, labels)]
    return seen


def _are_comparable(*both: Any) -> bool:
    """Labels that only count from 0 say nothing against names or dates."""
    kinds = [each.dtype.kind in "iu" for each in both]
    return all(kinds) or not any(
        is_integer and each.tolist() == list(range(len(each)))
        for is_integer, each in zip(kinds, both, strict=True)
    )
