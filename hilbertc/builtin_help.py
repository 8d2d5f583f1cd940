"""What `hilbertc doc` says of each builtin."""

from hilbertc.check.program import ENTRYWISE

MEANINGS = dict.fromkeys(ENTRYWISE, "The function of each entry.") | {
    "einsum": 'A sum of products, as in einsum("ij,j->i", a, b). The `->` is required, axes with '
    "one letter must be equally long, and terms that a mask leaves out are not formed.",
    "cumulate": "Running sums over the last axis, added from the left.",
    "rows": "The length of the first axis.",
    "positions": "The vector 0, 1, … with rows(x) entries.",
    "range": "The vector 0, 1, … with n entries.",
    "ones": "Ones in the shape of x.",
    "zeros": "Zeros in the shape of x.",
    "marked": "A mask with a row for each entry of v, set where it equals the entry of ids.",
    "nonzero": "The positions at which a vector mask is set.",
    "min": "The lesser of each pair, or NaN if either is.",
    "max": "The greater of each pair, or NaN if either is.",
    "least": "The least entry of the last axis: NaN if any is, and inf if there is none.",
    "most": "The greatest entry of the last axis: NaN if any is, and −inf if there is none.",
    "argmax": "Where the last axis first has a NaN, or else its greatest entry.",
    "mod": "The remainder, signed like b.",
    "solveLinear": "The x with a x = b, for a vector or matrix b. A zero pivot is an error.",
    "require": "The value, once cond holds everywhere. Otherwise it raises ValueError, filling "
    "each {} of the message from the first position that fails.",
    "expect": "The value. Under --checked it acts as `require`.",
    "π": "3.14159…",
    "gaussian": "Standard normal draws in a weight's shape. Only a weight's `from` may call it.",
}
