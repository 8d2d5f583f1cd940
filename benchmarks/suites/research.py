"""Research jobs."""

from functools import partial

from measure import PROGRAMS, peak_bytes, size, table, within
from one_core import Case, on_one_core, raced
from peers import agents, economics, short_calls

JOBS = PROGRAMS / "jobs"
PPO_ARGUMENTS = agents.PPO_WIDTH, agents.PPO_UPDATES, agents.PPO_RATE, agents.PPO_SEED


def breakout(games: int, target: float) -> Case:
    return Case(
        f"Breakout.hb, {games:,} games",
        JOBS / "Breakout.hb",
        lambda module: short_calls.played(module.step, games),
        partial(short_calls.played, short_calls.breakout, games),
        0,
        target=target,
    )


WEALTH = Case(
    "Wealth.hb",
    JOBS / "Wealth.hb",
    lambda module: module.as_in_savings(*economics.wealth_arguments()),
    lambda: economics.wealth(*economics.wealth_arguments()),
    1e-9,
    "SciPy",
    0.5,
)
CASES = [
    Case(
        "Rbc.hb",
        JOBS / "Rbc.hb",
        lambda module: module.solved(*economics.rbc_arguments())[:2],
        lambda: economics.rbc(*economics.rbc_arguments()),
        1e-7,
    ),
    Case(
        "Arellano.hb",
        JOBS / "Arellano.hb",
        lambda module: module.solved_two(*economics.arellano_arguments())[:2],
        lambda: economics.arellano(*economics.arellano_arguments()),
        1e-7,
    ),
    Case(
        "LifeCycle.hb",
        JOBS / "LifeCycle.hb",
        lambda module: module.solved(*economics.life_cycle_arguments())[0],
        lambda: economics.life_cycle(*economics.life_cycle_arguments())[0],
        1e-6,
    ),
    Case(
        "Kalman.hb",
        JOBS / "Kalman.hb",
        lambda module: module.scored(*economics.kalman_arguments()),
        lambda: economics.kalman(*economics.kalman_arguments()),
        1e-7,
        "JAX",
    ),
    Case(
        "Aiyagari.hb",
        JOBS / "Aiyagari.hb",
        lambda module: module.equilibrium(*economics.aiyagari_arguments()),
        lambda: economics.aiyagari(*economics.aiyagari_arguments()),
        1e-7,
        "quantecon",
    ),
    Case(
        "Queues.hb",
        JOBS / "Queues.hb",
        lambda module: module.library(100),
        lambda: economics.queues(100),
        1e-5,
    ),
    WEALTH,
    Case(
        "Ppo.hb",
        JOBS / "Ppo.hb",
        lambda module: module.train(*PPO_ARGUMENTS),
        agents.ppo,
        1e-6,
        "JAX",
    ),
    Case(
        "Dqn.hb",
        JOBS / "Dqn.hb",
        lambda module: module.train(*agents.DQN_ARGUMENTS),
        lambda: agents.dqn(*agents.DQN_ARGUMENTS),
        1e-6,
    ),
    breakout(16, 0.25),
    breakout(1024, 0.5),
    Case(
        "Convolution.hb",
        JOBS / "Convolution.hb",
        lambda module: short_calls.each_batch(module.formula, *short_calls.convolution_arguments()),
        lambda: short_calls.each_batch(
            short_calls.convolution, *short_calls.convolution_arguments()
        ),
        1e-7,
        "NumPy",
    ),
    Case(
        "Bytes.hb",
        JOBS / "Bytes.hb",
        lambda module: short_calls.each_batch(module.looped, *short_calls.bytes_arguments()),
        lambda: short_calls.each_batch(short_calls.row_total, *short_calls.bytes_arguments()),
        0,
    ),
]


def measured() -> str:
    rows = raced(CASES, mean_target=1.25)
    peak = peak_bytes(WEALTH.loaded())
    return table([*rows, within("Wealth.hb, peak memory", "the limit", peak, 50e6, 1, size)])


def run() -> str:
    return on_one_core(measured)
