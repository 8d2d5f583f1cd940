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
        pulls = call.take("Means.pulls", self._state["pulls"], "arms")
        mean = call.take("Means.mean", self._state["mean"], "arms")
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
        call.update("pulls", _add_at, (arm_at,), 1)
        call.update(
            "mean",
            _add_at,
            (arm_at,),
            np.divide(reward - _pick(mean, (arm_at,)), _pick(pulls, (arm_at,)) + 1.0),
        )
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
        mean = call.take("Means.mean", self._state["mean"], "arms")
        (arms,) = call.begin("arms")
        if TYPE_CHECKING:  # checkers stop here, as the batch decides what is an array
            raise AssertionError

        _require(arms > 0, "best: `argmax` of an empty axis")
        return call.result(_argmax(mean), 0, np.int64)
