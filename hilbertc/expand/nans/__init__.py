"""`--nan raise`: the *probe*, a second version of a doorway that only looks for a NaN that is kept.

Whether a NaN will be dropped cannot be told where it is made. So it is only given a *stamp*, which
says when that was, and stamps flow beside the values. A probe fails with any stamp that reaches a
result or a check that fails. Given that stamp, it stops at the operation that hands it out.
"""
