"""The assembly of `track`: its scene, its moves and the nodes that it starts."""

from arm_learning.arm.model import Arm
from arm_learning.arm.scene import Scene
from arm_learning.arm.trajectory import Trajectory
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.experiments.parts import arm_layout, make_arm, make_scene, random_stream
from arm_learning.experiments.track.settings import TrackSettings
from arm_learning.planning.moves import generate_moves, require_clear, with_way_back
from arm_learning.runtime.move_file import read_move
from arm_learning.runtime.scenario import Layout
from arm_learning.simulation.plant import start_configuration
from arm_learning.simulation.settings import PlantSettings


def track_scene(arm: Arm, settings: TrackSettings) -> Scene | None:
    """A generated move is only ever simulated, without contacts, so in an empty room any serves."""
    matters = settings.move or settings.obstacles or settings.floor is not None
    return make_scene(arm, settings) if matters else None


def make_moves(arm: Arm, settings: TrackSettings, scene: Scene | None = None) -> list[Trajectory]:
    """The user's move, or else generated ones. Refuses a move that is not clear in `scene`."""
    if settings.move:
        move = read_move(settings.move, arm, scene, settings.move_speed, settings.joint_states)
        return [with_way_back(arm, move, scene, f"move {settings.move}")]
    centre = start_configuration(arm, with_plant_filled_in(settings).group(PlantSettings))
    moves = generate_moves(arm, centre, settings.moves, random_stream(settings, "moves"))
    for count, move in enumerate(moves, 1):
        require_clear(scene, move, f"generated move {count} (another seed gives another)")
    return moves


def lay_out(settings: TrackSettings) -> Layout:
    """Check all input by building the parts once, and name the nodes."""
    arm = make_arm(settings)
    layout = arm_layout(arm, settings, ["player", "track_monitor"])
    make_moves(arm, settings, track_scene(arm, settings))
    return layout
