"""A cheap form of the track scenario, for tests."""

import functools

from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.track.loop import TrackLoop
from arm_learning.experiments.track.settings import TrackSettings

SMALL = {"robot": "planar2", "rate": 250}


def small_loop(**values):
    """Two joints and a move of two legs, which costs a tenth of the benchmark's."""
    loop = TrackLoop(TrackSettings(**SMALL | {"repetitions": 100} | values))
    loop.moves[:] = [
        Trajectory(0.0, move.offsets[:3], move.knots[[0, 1, 0]]) for move in loop.moves
    ]
    return loop


def run_for(loop, seconds):
    for _ in range(round(seconds / loop.plant.period)):
        loop.step()


@functools.cache
def trained(learner):
    loop = small_loop(feedforward=learner)
    loop.run(6)
    return loop
