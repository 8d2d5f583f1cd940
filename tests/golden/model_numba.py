class Means(_Model):
    """The mean reward of each arm of a bandit.

    Hilbert:
        model Means(arms) : Learner
          weight pulls : Tensor[arms] from 0
          weight mean : Tensor[arms] from 0
    """

    __slots__ = ()
    _parameters: ClassVar = {"arms": None}
    _weights: ClassVar = {"pulls": "arms", "mean": "arms"}

    Pulls = _Weight[NDArray[np.float64]]("pulls", "The weight `pulls`, a Tensor[arms].")
    Mean = _Weight[NDArray[np.float64]]("mean", "The weight `mean`, a Tensor[arms].")

    def __init__(
        self,
        arms: int,
    ) -> None:
        self._construct(arms)
        self._start_0_pulls()
        self._start_1_mean()

    @np.errstate(all="ignore")
    def _start_0_pulls(self) -> None:
        """Give `pulls` its first value."""
        call = _Block("Means.pulls", self._state)
        call.take("Means.pulls", self._state["pulls"], "arms", dtype=None)
        call.take("Means.mean", self._state["mean"], "arms", dtype=None)
        (arms,) = call.begin("arms")
        if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
            raise AssertionError

        call.replace("pulls", _spread(0, (arms,)))
        call.commit()

    @np.errstate(all="ignore")
    def _start_1_mean(self) -> None:
        """Give `mean` its first value."""
        call = _Block("Means.mean", self._state)
        call.take("Means.pulls", self._state["pulls"], "arms", dtype=None)
        call.take("Means.mean", self._state["mean"], "arms", dtype=None)
        (arms,) = call.begin("arms")
        if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
            raise AssertionError

        call.replace("mean", _spread(0, (arms,)))
        call.commit()

    @np.errstate(all="ignore")
    def Observe(self, arm: ArrayLike, reward: ArrayLike) -> None:
        """Assign `pulls`, `mean`.

        Args:
            arm: scalar
            reward: scalar

        Hilbert:
            def observe(arm: Index, reward: Scalar) {
              pulls ≔ let pulls[arm] += 1 in pulls
              mean ≔ let mean[arm] += (reward − mean[arm]) / (pulls[arm] + 1) in mean
            }
        """
        call = _Block("Means.observe", self._state)
        pulls = call.take("Means.pulls", self._state["pulls"], "arms", dtype=None)
        mean = call.take("Means.mean", self._state["mean"], "arms", dtype=None)
        arm = call.take("arm", arm, "")
        reward = call.take("reward", reward, "")
        (arms,) = call.begin("arms")
        if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
            raise AssertionError

        arm_at = _integer(arm)
        arm_ok = _inside(arm_at, arms) & (arm_at == arm)
        _require(
            arm_ok,
            "index {} is not a position of an axis of size {} (Model.hb:7{instance})",
            arm,
            arms,
            batch=call.batch,
        )
        (result,) = _observe_result_kernel(
            call.batch, (arms,), arm_ok, arm_at, reward, mean, pulls
        )
        call.update("pulls", _add_at, (arm_at,), 1)
        call.update("mean", _add_at, (arm_at,), result)
        call.commit()

    @np.errstate(all="ignore")
    def Best(self) -> np.int64 | NDArray[np.int64]:
        """Evaluate `best`.

        Returns:
            int64 scalar

        Hilbert:
            def best ≔ argmax(mean)
        """
        call = _Call("Means.best")
        call.take("Means.pulls", self._state["pulls"], "arms", dtype=None)
        mean = call.take("Means.mean", self._state["mean"], "arms", dtype=None)
        (arms,) = call.begin("arms")
        if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
            raise AssertionError

        _require(arms > 0, "best: `argmax` of an empty axis")
        (best,) = _best_loop_kernel(call.batch, (arms,), mean)
        return best


def _observe_result_kernel(arms, arm_ok, arm_at, reward, mean, pulls, final_result):
    """Work out `result` of `observe` for one instance."""
    mean_entry = mean[arm_at] if _usually(arm_ok) else 0.0
    pulls_entry = pulls[arm_at] if _usually(arm_ok) else 0.0
    result = (reward - mean_entry) / (pulls_entry + 1.0)
    final_result[()] = result


def _best_loop_kernel(arms, mean, final_best):
    """Run the loop of `best` for one instance."""
    best = -np.inf
    best2 = 0
    for begin, end in _parts(arms, 16, work=2.0 * arms):
        part_best = -np.inf
        part_best2 = 0
        part_best_lanes = _vrepeat(-np.inf, 16)
        part_best_lanes2 = _vrepeat(0, 16)
        for first_i in range(begin, end, 16):
            i = _lanes(first_i, 16)
            live = i < arms
            entry = _vload_run(mean, (i,), live)
            taken = _vnot(entry <= part_best_lanes)
            taken2 = _vnot(_visnan(part_best_lanes))
            part_best_lanes = _vwhere(live & taken & taken2, entry, part_best_lanes)
            part_best_lanes2 = _vwhere(live & taken & taken2, i, part_best_lanes2)
        part_best = _vmost(part_best_lanes)
        part_best2 = _vleast(
            _vwhere(
                (part_best_lanes == part_best) | _visnan(part_best_lanes),
                part_best_lanes2,
                2**53,
            )
        )
        with _in_order:
            entry2 = part_best
            if not (entry2 <= best) and _vnot(_visnan(best)):
                best = entry2
                best2 = part_best2
    final_best[()] = best2


if not TYPE_CHECKING:
    _observe_result_kernel = _kernel(
        lambda arms: _Interface(
            inputs=[
                ((), np.bool_),
                ((), np.int64),
                ((), np.float64),
                ((arms,), float),
                ((arms,), float),
            ],
            outputs=[((), np.float64)],
            work=5,
        )
    )(_observe_result_kernel)
    _best_loop_kernel = _kernel(
        lambda arms: _Interface(
            inputs=[((arms,), float)], outputs=[((), np.int64)], work=2 * arms
        )
    )(_best_loop_kernel)
