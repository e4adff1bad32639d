"""How well the planners reach a noisy target, beside their baselines.

    python benchmarks/reach.py [--targets 1000] [--arms planar2 ur5 panda] [--seed 1000]

The arm follows its trajectory exactly here, so the figures are the planner's alone, and it
avoids no collisions, since these targets are drawn without regard to them. Seeds below
1000 were used for tuning.
"""

import argparse
import dataclasses
import itertools
import math
import time

import common
import numpy as np
import pinocchio as pin

from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.planning.automata import AutomataSearch, PublishedAutomata
from arm_learning.planning.goals import GoalChooser
from arm_learning.planning.planner import Planner
from arm_learning.planning.settings import PlannerSettings
from arm_learning.simulation.sensor import TargetSensor
from arm_learning.simulation.settings import SensorSettings

OBSERVATIONS, PERIOD = 500, 1 / 30
JUMP_AT, JUMP_RANGE = 200, (0.2, 0.4)  # observation; [m]


class Pink:
    """pink's differential inverse kinematics: as a `PoseSearch`, or on the newest observation."""

    unreachable = False

    def __init__(self, arm):
        import pink

        self._pink, self._arm = pink, arm
        self._model = arm.model.copy()
        self._model.lowerPositionLimit, self._model.upperPositionLimit = arm.lower, arm.upper
        self._configuration = pink.Configuration(self._model, self._model.createData(), arm.home)
        self._task = pink.FrameTask("tool point", 1.0, 0.0, lm_damping=0.5)

    def _step(self, pose, target, duration):
        self._configuration.update(pose)
        frame = self._configuration.get_transform_frame_to_world("tool point")
        self._task.set_target(pin.SE3(frame.rotation, target))
        velocity = self._pink.solve_ik(
            self._configuration, [self._task], duration, "quadprog", 1e-6, safety_break=False
        )
        self._arm.calls += 1
        return np.clip(pose + duration * velocity, self._arm.lower, self._arm.upper)

    def descend(self, start, target, tolerance):
        pose, last = start, math.inf
        while tolerance < (distance := math.dist(self._arm.tip_position(pose), target)) < last:
            pose, last = self._step(pose, target, 0.1), 0.9995 * distance
        return pose

    def next_goal(self, goal, observation, estimate, lag):
        return self._step(goal, observation, PERIOD)


def automata(**settings):
    return lambda arm, rng: GoalChooser(
        arm, AutomataSearch(arm, PlannerSettings(**settings), rng), rng
    )


def published(scheme):
    return lambda arm, rng: PublishedAutomata(arm, PlannerSettings(scheme=scheme), rng)


BASELINES = {
    "DL_RP": automata(),
    "L_RP": automata(scheme="l_rp"),
    "nonlinear": automata(scheme="nonlinear"),
    "random actions": automata(automata_rate=0.0),
    "DL_RP as published": published("dl_rp"),
    "L_RP as published": published("l_rp"),
    "nonlinear as published": published("nonlinear"),
    "pink, newest observation": lambda arm, rng: Pink(arm),
    "pink, our estimate": lambda arm, rng: GoalChooser(arm, Pink(arm), rng),
}


def count_calls(arm):
    tip_pose, arm.calls = arm.tip_pose, 0

    def counted(pose):
        arm.calls += 1
        return tip_pose(pose)

    arm.tip_pose, arm.uncounted_tip = counted, lambda pose: tip_pose(pose).translation.copy()
    return arm


def fastest_move(arm, way):
    """Bang-bang, each joint at its own speed and acceleration limits [s]."""
    way, speed, acceleration = np.abs(way), arm.max_speed, arm.max_acceleration
    cruises = way > speed**2 / acceleration
    return np.where(
        cruises, way / speed + speed / acceleration, 2 * np.sqrt(way / acceleration)
    ).max()


def draw_target(arm, rng, near=None):
    """The tool point of a pose that is uniform within the URDF's limits, margins included."""
    lower, upper = np.array([each.declared for each in arm.limits]).T
    while True:
        target = arm.uncounted_tip(rng.uniform(lower, upper))
        if near is None or JUMP_RANGE[0] <= math.dist(target, near) <= JUMP_RANGE[1]:
            return target


@dataclasses.dataclass
class Outcome:
    floors: float  # final error
    error: float  # [m]
    path: float  # joint path / straight line
    late: float  # [s] of arrival, beyond the fastest move
    follow: int  # observations until the estimate is nearer the new target, by a factor of 3
    calls: int
    seconds: float


def reach(arm, method, seed, noise, outliers, jump):
    task_rng, sensor_rng, planner_rng = np.random.default_rng(seed).spawn(3)
    start, target = arm.random_configuration(task_rng), draw_target(arm, task_rng)
    sensor = TargetSensor(arm, SensorSettings(noise=noise, outliers=outliers), sensor_rng)
    sensor.set_target(target)
    planner = Planner(arm, method(arm, planner_rng), planner_rng)
    trajectory, rest = Trajectory.holding(0.0, start), np.zeros_like(start)
    for now in (-0.2, 0.0):
        planner.plan(ArmState(now, start, rest))
    poses, follow, old_target, arm.calls, began = [], 0, target, 0, time.process_time()
    for count in range(OBSERVATIONS):
        if jump and count == JUMP_AT:
            target = draw_target(arm, task_rng, near=target)
            sensor.set_target(target)
        now = count * PERIOD
        planner.observe(now, sensor.frame(now).observed)
        poses.append(trajectory.at(now)[0])
        trajectory = planner.plan(ArmState(now, poses[-1], rest)) or trajectory
        if jump and count >= JUMP_AT and not follow:
            position = planner.estimator.estimate.position
            if 3 * math.dist(position, target) < math.dist(position, old_target):
                follow = count - JUMP_AT + 1
    seconds, end = time.process_time() - began, trajectory.goal
    error = math.dist(arm.uncounted_tip(end), target)
    path = np.linalg.norm(np.diff([*poses, end], axis=0), axis=1).sum()
    # It has arrived once the tool is within one noise deviation of the target.
    arrival = next(
        (k for k, pose in enumerate(poses) if math.dist(arm.uncounted_tip(pose), target) < noise),
        math.inf,
    )
    late = arrival * PERIOD - fastest_move(arm, end - start)
    straight = np.linalg.norm(end - start)
    follow = follow or OBSERVATIONS
    return Outcome(
        error / sensor.noise_floor, error, path / straight, late, follow, arm.calls, seconds
    )


def row(arm, name, method, seeds, noises, outliers=0.0, jump=False):
    """Targets take the noise levels in turn."""
    cases = zip(seeds, itertools.cycle(noises))
    outcomes = [reach(arm, method, seed, noise, outliers, jump) for seed, noise in cases]
    floors, error, path, late, follow, calls, seconds = np.array(
        [dataclasses.astuple(outcome) for outcome in outcomes]
    ).T
    late_median, late_high = np.quantile(late, [0.5, 0.95], method="higher")
    return [
        name,
        " and ".join(f"{100 * noise:g}" for noise in noises)
        + " cm"
        + (", outliers" if outliers else ", jump" if jump else ""),
        len(seeds),
        f"{np.mean(floors < 3):.1%}",
        f"{np.sqrt(np.mean(floors**2)):.2f}",
        f"{1000 * np.sqrt(np.mean(error**2)):.1f}",
        "" if jump else f"{np.median(path):.2f}",
        "" if jump else f"{late_median:.2f} / {late_high:.2f}".replace("inf", "never"),
        f"{np.median(follow):.0f} / {follow.max():.0f}" if jump else "",
        f"{calls.mean():.0f} / {np.median(calls):.0f}",
        f"{1000 * seconds.mean():.0f}",
    ]


def rows(arm, options):
    seeds = range(options.seed, options.seed + options.targets)
    for noise in (0.01, 0.05):
        yield row(arm, "DL_RP (default)", automata(), seeds, [noise])
    for case in ({"outliers": 0.1}, {"jump": True}):
        yield row(arm, "DL_RP (default)", automata(), seeds, [0.01, 0.05], **case)
    for name, method in BASELINES.items():
        for noise in options.baseline_noise:
            yield row(arm, name, method, seeds[: max(len(seeds) // 10, 1)], [noise])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=common.amount(1000, 10))
    parser.add_argument("--arms", nargs="+", default=["planar2", "ur5", "panda"])
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--baseline-noise", nargs="*", type=float, default=[0.01])
    options = parser.parse_args()
    header = [
        *("Method", "Noise", "Targets", "Success", "RMS floors", "RMS mm", "Path"),
        *("Late, s: median / 95%", "Jump: median / worst", "Calls: mean / median", "CPU ms"),
    ]
    for name in options.arms:
        common.print_table(name, header, rows(count_calls(common.benchmark_arm(name)), options))


if __name__ == "__main__":
    main()
