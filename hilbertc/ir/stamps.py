"""What a function that refuses NaNs agrees with whatever runs it. See `expand/nans`.

A check that a NaN may cause to fail has that NaN's stamp at the head of its message. If it does
fail so, the function is run again with the stamp as `SOUGHT`, which is otherwise 0.
"""

from hilbertc.ir import build
from hilbertc.ir.nodes import Batching, Kind, Message, Parameter
from hilbertc.ir.operations import Op

SOUGHT = build.apply(Op.PARAM, attr=("sought stamp", Kind.REAL))
PARAMETER = Parameter(SOUGHT.attr[0], SOUGHT, broadcasts=False, batching=Batching.NONE)
SEPARATOR = "\x1f"


def stamped(message: Message) -> Message:
    """Return a message in four fields: nothing, a stamp, the text, and any instance it lacks."""
    *parts, last = [SEPARATOR, SEPARATOR + message.parts[0], *message.parts[1:]]
    if message.after_instance is None:
        return Message((*parts, last + SEPARATOR), after_instance="")
    return Message((*parts, last), message.after_instance + SEPARATOR)
