"""The settings of the automata."""

from dataclasses import dataclass

from arm_learning.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class PlannerSettings(Settings):
    """How the joints' automata learn."""

    scheme: str = setting(
        "dl_rp", "How an automaton learns", choices=("dl_rp", "l_rp", "nonlinear")
    )
    automata_rate: float | None = setting(
        None, "An automaton's learning rate; by default the scheme's own", low=0, high=1
    )
    published_step: float = setting(
        0.02, "The fixed joint step of the published automata", unit="rad", low=1e-5, high=0.5
    )
