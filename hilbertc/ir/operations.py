"""The names of the IR's operations. `primitives.py` and `entrywise.py` say what each one means."""

from enum import StrEnum, auto


class Op(StrEnum):
    # Leaves
    CONST = auto()
    SIZE = auto()
    PARAM = auto()

    # Arithmetic, entry by entry
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    NEG = auto()
    POW = auto()
    MOD = auto()
    ABS = auto()
    SIGN = auto()
    FLOOR = auto()
    CEIL = auto()
    ROUND = auto()
    SQRT = auto()
    EXP = auto()
    EXPM1 = auto()
    LN = auto()
    LOG1P = auto()
    SIN = auto()
    COS = auto()
    TAN = auto()
    TANH = auto()
    ATAN2 = auto()
    MIN = auto()
    MAX = auto()

    # Tests and choices, entry by entry
    EQ = auto()
    NE = auto()
    LT = auto()
    LE = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    SELECT = auto()

    # Whole numbers and random bits, entry by entry
    QUOTIENT = auto()
    HALVED = auto()
    NUMBER = auto()
    TRUNC = auto()
    NATURAL = auto()
    INSIDE = auto()
    BELOW = auto()
    MIX = auto()
    TOP = auto()

    # Whole tensors
    LONGEST = auto()
    IOTA = auto()
    BROADCAST = auto()
    STACK = auto()
    EINSUM = auto()
    CUMULATE = auto()
    MOST = auto()
    LEAST = auto()
    ARGMAX = auto()
    ARGSORT = auto()
    COUNT = auto()
    NONZERO = auto()
    SOLVE = auto()
    GAUSSIAN = auto()
    OVERALL = auto()

    # Reading and writing at indices
    GATHER = auto()
    SCATTER = auto()
    SEARCH = auto()
    SAMPLER = auto()

    # The indexed form
    INDEX = auto()
    BUILD = auto()
    REDUCE = auto()
    EVERY = auto()

    # Loops
    LOOP = auto()
    COUNTER = auto()
    ACTIVE = auto()
    CARRIED = auto()
    RESULT = auto()

    # Asking for derivatives. None of these outlives `differentiate`.
    MARK = auto()
    FROZEN = auto()
    DERIVATIVE = auto()
    CONVERGES = auto()
    PASSED = auto()
    CHAIN = auto()

    # Effects
    CHECK = auto()
    TRACE = auto()


class Reduction(StrEnum):
    """How a `reduce` joins its terms."""

    SUM = auto()
    PRODUCT = auto()
    MOST = auto()
    LEAST = auto()
    ARGMAX = auto()


# Each of these binds an index, which is its first operand or, for `every`, its second.
BINDERS = frozenset({Op.BUILD, Op.REDUCE, Op.EVERY})
# Each of these runs only where it is listed, and its first operand is the condition for that.
EFFECTS = frozenset({Op.CHECK, Op.TRACE, Op.EVERY, Op.LOOP})
