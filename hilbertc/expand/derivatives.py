"""`∂ e / ∂ x`."""

from hilbertc.expand.use import Use
from hilbertc.expand.values import Value


def derivative(use: Use) -> Value:
    raise use.context.error("H106", "hilbertc does not support derivatives yet", use.span)
