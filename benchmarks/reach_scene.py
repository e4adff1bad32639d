"""Reaching with the default planner as users meet it: their arm, full poses, and obstacles.

    python benchmarks/reach_scene.py [poses] [obstacles] [--cases 500] [--seed 1000]
    python benchmarks/reach_scene.py arms --manifest FILE [--cases 200]

The arm follows its trajectory exactly. A manifest is JSON: for each arm, its file, base and tip.
Seeds below 1000 were used for tuning.
"""

import argparse
import dataclasses
import json
import math
import sys
import time
from pathlib import Path

import common
import numpy as np
import pinocchio as pin
from mujoco_contacts import MujocoContacts

from arm_learning.arm.shapes import Obstacle
from arm_learning.arm.state import ArmState
from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.parts import make_arm
from arm_learning.experiments.reach.scenario import make_planner, make_scene
from arm_learning.experiments.reach.settings import ReachSettings
from arm_learning.settings import InputError
from arm_learning.simulation.sensor import TargetSensor

PERIOD = 1 / 30


@dataclasses.dataclass
class Outcome:
    floors: float
    angle_floors: float
    motion: np.ndarray  # poses, one an observation
    seconds: float


def clear_pose(arm, is_clear, rng):
    while not is_clear(pose := arm.random_configuration(rng)):
        pass
    return pose


def reach(arm, planner, settings, start, goal, rng):
    """As the scenario runs it: a target is shown for its observations, and until the arm rests."""
    sensor, tool = (
        TargetSensor(arm, dataclasses.replace(settings, targets=1), rng),
        arm.tip_pose(goal).copy(),
    )
    sensor.set_target(tool.translation)
    sensor.rotation = tool.rotation if settings.orientation else None
    planner.forget()
    trajectory, rest = Trajectory.holding(0.0, start), np.zeros_like(start)
    for now in (-0.2, 0.0):
        planner.plan(ArmState(now, start, rest))
    motion, began, following = [], time.process_time(), None
    while not sensor.done:
        now = len(motion) * PERIOD
        if following is not None and following.start <= now:
            trajectory, following = following, None
        pose = trajectory.at(now)[0]
        motion.append(pose)
        for frame in sensor.frames_until(ArmState(now + 1e-9 * len(motion), pose, rest)):
            planner.observe(now, frame.observed, frame.rotation)
        following = planner.plan(ArmState(now, pose, rest)) or following
    reached = arm.tip_pose(pose)
    error = math.dist(reached.translation, tool.translation)
    angle = np.linalg.norm(pin.log3(reached.rotation @ tool.rotation.T))
    return Outcome(
        error / sensor.noise_floor,
        angle / sensor.angle_noise_floor,
        np.array(motion),
        time.process_time() - began,
    )


def free_reaches(settings, seeds):
    """Each starts where the last one ended, as in the scenario."""
    arm = make_arm(settings)
    scene, planner, outcomes = make_scene(arm, settings), make_planner(arm, settings), []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        start = outcomes[-1].motion[-1] if outcomes else arm.home
        outcomes.append(
            reach(arm, planner, settings, start, clear_pose(arm, scene.is_clear, rng), rng)
        )
        if max(outcomes[-1].floors, settings.orientation * outcomes[-1].angle_floors) >= 3:
            print(
                f"missed with seed {seed}, by {outcomes[-1].floors:.1f} floors: {planner.phase}",
                file=sys.stderr,
            )
    return outcomes


def rms(values):
    return f"{np.sqrt(np.mean(np.square(values))):.2f}"


def mean_ms(outcomes):
    return f"{1000 * np.mean([each.seconds for each in outcomes]):.0f}"


def arms(options, seeds):
    def rows():
        for name, entry in json.loads(options.manifest.read_text()).items():
            values = {
                "robot": str(options.manifest.parent / entry["file"]),
                "base": entry["base"],
                "tip": entry["tip"],
            }
            try:
                outcomes = free_reaches(ReachSettings(**values), seeds)
            except InputError as error:
                yield [name, f"refused: {str(error).partition(';')[0]}", "", ""]
                continue
            floors = np.array([each.floors for each in outcomes])
            yield [
                name,
                f"{np.mean(floors < 3):.1%}",
                f"{np.median(floors):.2f}",
                mean_ms(outcomes),
            ]

    common.print_table(
        f"{len(seeds)} targets an arm", ["Arm", "Reached", "Median floors", "CPU ms"], rows()
    )


def poses(options, seeds):
    def row(name):
        outcomes = free_reaches(ReachSettings(**common.arm_values(name), orientation=True), seeds)
        floors = np.array([[each.floors, each.angle_floors] for each in outcomes])
        reached = (floors < 3).all(axis=1)
        return [name, f"{reached.mean():.1%}", *map(rms, floors[reached].T), mean_ms(outcomes)]

    header = ["Arm", "Reached", "Position, RMS floors", "Angle, RMS floors", "CPU ms"]
    common.print_table(f"{len(seeds)} full poses an arm", header, map(row, options.arms))


def obstacle_case(arm, contacts, clearance, rng):
    """Start and goal joined by a path through a random pose, and three obstacles that MuJoCo finds
    clear of that path. They stand where the arm would pass if it went straight."""
    while True:
        contacts.set_obstacles([])
        start, via, goal = (clear_pose(arm, contacts.is_clear, rng) for _ in range(3))
        path = np.concatenate([np.linspace(start, via, 100), np.linspace(via, goal, 100)])
        if not contacts.is_path_clear(path, margin=clearance / 4):
            continue
        obstacles = []
        for _ in range(40):
            centre = arm.skeleton(start + rng.random() * (goal - start))[
                rng.integers(3, arm.n_joints + 2)
            ]
            kind = ("sphere", "box", "cylinder")[len(obstacles)]
            size = {
                "sphere": rng.uniform(0.05, 0.12, 1),
                "box": rng.uniform(0.1, 0.25, 3),
                "cylinder": rng.uniform((0.04, 0.15), (0.08, 0.4)),
            }[kind]
            obstacle = Obstacle(kind, kind, pin.SE3(np.eye(3), centre), tuple(size))
            contacts.set_obstacles([obstacle])
            if contacts.is_path_clear(rng.permutation(path), margin=clearance, obstacles_only=True):
                obstacles.append(obstacle)
            if len(obstacles) == 3:
                return start, goal, obstacles


def obstacles(options, seeds):
    def row(name):
        settings = ReachSettings(**common.arm_values(name))
        arm = make_arm(settings)
        planner, contacts = make_planner(arm, settings), MujocoContacts(arm)
        outcomes, touched, in_the_way = [], 0, 0
        for seed in seeds:
            rng = np.random.default_rng(seed)
            start, goal, three = obstacle_case(arm, contacts, settings.clearance, rng)
            planner.set_obstacles(three)
            contacts.set_obstacles(three)
            outcomes.append(reach(arm, planner, settings, start, goal, rng))
            motion = outcomes[-1].motion
            halfway = (motion[1:] + motion[:-1]) / 2
            touched += not contacts.is_path_clear(np.concatenate([motion, halfway]))
            in_the_way += not contacts.is_path_clear(np.linspace(start, goal, 100))
        reached = np.mean([each.floors < 3 for each in outcomes])
        return [
            name,
            f"{in_the_way / len(seeds):.0%}",
            f"{reached:.1%}",
            touched,
            mean_ms(outcomes),
        ]

    header = ["Arm", "Straight way blocked", "Reached", "Cases with contact", "CPU ms"]
    common.print_table(f"{len(seeds)} cases among three obstacles", header, map(row, options.arms))


def main():
    parts = {"arms": arms, "poses": poses, "obstacles": obstacles}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["poses", "obstacles"], help=", ".join(parts))
    parser.add_argument("--cases", type=int)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--arms", nargs="+", default=["ur5", "panda"])
    parser.add_argument("--manifest", type=Path)
    options = parser.parse_args()
    for part in options.parts:
        cases = options.cases or common.amount(200 if part == "arms" else 500, 10)
        parts[part](options, range(options.seed, options.seed + cases))


if __name__ == "__main__":
    main()
