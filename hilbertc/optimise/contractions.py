"""Rewrites of `einsum`: one-hots become indices, and what is left is put in a good order."""

import math
from functools import reduce
from itertools import combinations

from hilbertc.ir import build
from hilbertc.ir.build import ONE, TRUE, ZERO, apply
from hilbertc.ir.nodes import Kind, Node
from hilbertc.ir.operations import Op
from hilbertc.ir.primitives import letter_sizes
from hilbertc.optimise.onehots import factors, hot_index
from hilbertc.optimise.rules import Family

RULES = Family()
Operand = tuple[Node, str]
_TYPICAL_SIZE = 100


def _parts(node: Node) -> tuple[list[Operand], str, dict[str, Node]]:
    inputs, output = node.attr
    return list(zip(node.args, inputs, strict=True)), output, letter_sizes(node.args, inputs)


def _spread(x: Node, letters: str, output: str, sizes: dict[str, Node]) -> Node:
    return build.broadcast(x, [sizes[each] for each in output], [*map(output.index, letters)])


def _summed(operands: list[Operand], output: str, sizes: dict[str, Node]) -> Node:
    """Return an `einsum` over the letters in `sizes`, whether or not an operand still has them."""
    present = "".join(letters for _, letters in operands)
    fillers = [(build.broadcast(TRUE, [n]), c) for c, n in sizes.items() if c not in present]
    return build.einsum(operands + fillers, output) if operands or fillers else TRUE


def _split_masks(operands: list[Operand]) -> list[Operand]:
    """Split masks into their factors. A lone number of the form m · x gives up its mask."""
    numbers = [(x, letters) for x, letters in operands if x.kind is not Kind.MASK]
    masks = [(x, letters) for x, letters in operands if x.kind is Kind.MASK]
    while len(numbers) == 1:
        x, letters = numbers[0]
        if x.op != Op.NUMBER and not (x.op == Op.SELECT and x.args[2] is ZERO):
            break
        masks.append((x.args[0], letters[x.rank - x.args[0].rank :]))
        numbers = [(inner, letters[x.rank - inner.rank :]) for inner in x.args[1:2]]
    split = [(f, "".join(own)) for x, letters in masks for f, own in factors(x, letters)]
    return numbers + list(dict.fromkeys(split))


def _indexed(operand: Operand, ok: Node, indices: dict[str, Node], along: str = "") -> Operand:
    """Read an operand at some letters. Vector indices, and so the result, run `along` a letter."""
    x, letters = operand
    if not any(letter in indices for letter in letters):
        return operand
    if along:
        indices = indices | {along: apply(Op.IOTA, *ok.shape)}
    picked = {axis: indices[letter] for axis, letter in enumerate(letters) if letter in indices}
    rest = "".join(letter for letter in letters if letter not in indices)
    return build.gather(x, ok, picked), along + rest


@RULES.on(Op.EINSUM)
def product_without_sum(node: Node) -> Node | None:
    """With no letter summed, an einsum is a product entry by entry."""
    operands, output, sizes = _parts(node)
    if len(sizes) > len(output) or any(len(set(own)) < len(own) for _, own in operands):
        return None
    spread = [_spread(x, letters, output, sizes) for x, letters in operands]
    mask = build.both(x for x in spread if x.kind is Kind.MASK)
    numbers = [x for x in spread if x.kind is not Kind.MASK]
    if not numbers:
        return mask
    return apply(Op.SELECT, mask, reduce(lambda a, b: apply(Op.MUL, a, b), numbers), ZERO)


@RULES.on(Op.EINSUM)
def one_hot_to_index(node: Node) -> Node | None:
    """Σₖ xₖ · [k = i] = xᵢ, or 0 if i is no position."""
    operands, output, sizes = _parts(node)
    indices: dict[str, Node] = {}
    guards, kept, rest = [], [], []
    for x, letters in _split_masks(operands):
        if x.rank == 1 and letters not in indices and (index := hot_index(x)):
            indices[letters], ok = build.position(index, sizes[letters])
            guards.append(ok)
            kept += [_spread(x, letters, output, sizes)] if letters in output else []
        else:
            rest.append((x, letters))
    if not indices:
        return None
    ok = build.both(guards)
    free = "".join(letter for letter in output if letter not in indices)
    left = {letter: size for letter, size in sizes.items() if letter not in indices}
    inner = _summed([_indexed(operand, ok, indices) for operand in rest], free, left)
    return apply(Op.SELECT, build.both([ok, *kept]), _spread(inner, free, output, sizes), ZERO)


@RULES.on(Op.EINSUM)
def one_hots_to_indices(node: Node) -> Node | None:
    """Σₖ xₖ · [k = iₙ] gathers x at i, and Σₙ vₙ · [k = iₙ] scatters v to i."""
    operands, output, sizes = _parts(node)
    indices: dict[str, Node] = {}
    along, guards, rest = "", [], []
    for x, letters in _split_masks(operands):
        index = hot_index(x) if x.rank == 2 and len(set(letters)) == 2 else None
        usable = index and letters[1] not in indices and along in ("", letters[0])
        if index and usable and not set(letters) <= set(output):
            along = letters[0]
            indices[letters[1]], ok = build.position(index, sizes[letters[1]])
            guards.append(ok)
        else:
            rest.append((x, letters))
    if not indices:
        return None
    ok = build.broadcast(build.both(guards), [sizes[along]])
    gathered = [*(_indexed(operand, ok, indices, along) for operand in rest), (ok, along)]
    left = {letter: size for letter, size in sizes.items() if letter not in indices}
    written = {axis: indices[letter] for axis, letter in enumerate(output) if letter in indices}
    if not written:
        return _summed(gathered, output, left)
    values = _summed(gathered, along + "".join(c for c in output if c not in indices), left)
    return build.scatter(build.broadcast(ZERO, node.shape), ok, values, written, adds=True)


@RULES.on(Op.EINSUM)
def transposed_operand(node: Node) -> Node | None:
    """An operand whose axes were permuted is read where it lies, with its letters permuted."""
    operands, output, _ = _parts(node)

    def as_it_lies(x: Node, letters: str) -> Operand:
        if x.op != Op.BROADCAST or x.args[0].rank < x.rank or build.may_lengthen(x):
            return x, letters
        return x.args[0], "".join(letters[place] for place in x.attr)

    return build.einsum([as_it_lies(*each) for each in operands], output)


@RULES.on(Op.EINSUM)
def operand_of_ones(node: Node) -> Node | None:
    """An operand of ones changes nothing if others have its letters."""
    operands, output, _ = _parts(node)
    for at, (x, letters) in enumerate(operands):
        others = operands[:at] + operands[at + 1 :]
        ones = (x.args[0] if x.op == Op.BROADCAST else x) in (ONE, TRUE)
        if ones and others and set(letters) <= set("".join(own for _, own in others)):
            return build.einsum(others, output)
    return None


@RULES.on(Op.EINSUM)
def sum_of_mask_to_count(node: Node) -> Node | None:
    """Summing masks along one letter counts."""
    operands, output, sizes = _parts(node)
    if len(operands) == 1 and operands[0][0].op == Op.NUMBER:
        operands = [(operands[0][0].args[0], operands[0][1])]
    if len(sizes) != len(output) + 1 or any(x.kind is not Kind.MASK for x, _ in operands):
        return None
    if not any(sorted(letters) == sorted(sizes) for _, letters in operands):
        return None
    (summed,) = set(sizes) - set(output)
    return apply(Op.COUNT, build.einsum(operands, output + summed))


@RULES.on(Op.EINSUM)
def pairwise_order(node: Node) -> Node | None:
    """A product of many numbers is summed two at a time, the cheapest pair first."""
    operands, output, sizes = _parts(node)
    if len(operands) < 3 or any(x.kind is Kind.MASK for x, _ in operands):
        return None

    def volume(letters: str) -> float:
        return math.prod(sizes[letter].constant or _TYPICAL_SIZE for letter in letters)

    plans = []
    for i, j in combinations(range(min(len(operands), 8)), 2):
        others = [operand for at, operand in enumerate(operands) if at not in (i, j)]
        letters = "".join(dict.fromkeys(operands[i][1] + operands[j][1]))
        needed = output + "".join(own for _, own in others)
        kept = "".join(letter for letter in letters if letter in needed)
        plans.append((volume(letters) + volume(kept), i, j, kept, others))
    _, i, j, kept, others = min(plans, key=lambda plan: plan[:3])
    return build.einsum([(build.einsum([operands[i], operands[j]], kept), kept), *others], output)
