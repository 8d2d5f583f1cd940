"""`--nan raise`: finding where a NaN was made, once it is known to be kept.

Whether a NaN will be dropped cannot be told where it is made. So it is only given a *stamp*, which
says when that was, and stamps flow beside the values. A call fails if one reaches a result or a
check that fails. It is then made again, and stops at the operation that hands out that stamp.
"""
