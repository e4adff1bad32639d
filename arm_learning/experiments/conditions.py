"""What sets a run apart from the default: published forms, and a plant unlike its description."""

from collections.abc import Iterator

from arm_learning.control.settings import LEARNERS
from arm_learning.experiments.arm_settings import ArmRunSettings
from arm_learning.experiments.benchmark_plant import with_plant_filled_in
from arm_learning.settings import InputError, declarations
from arm_learning.simulation.settings import PlantSettings

WITH_PUBLISHED_FORM = [name for name, (_, ours, theirs) in LEARNERS.items() if ours != theirs]


def published_parts(settings: ArmRunSettings, learner: str) -> list[str]:
    """The parts of the run that are in their published form, such as "feedforward ilc"."""
    if not settings.published:
        return []
    parts = [f"feedforward {learner}"] if learner in WITH_PUBLISHED_FORM else []
    if getattr(settings, "planner", None) == "automata":
        parts.append("planner automata")
    return parts


def require_published_part(settings: ArmRunSettings, learner: str) -> None:
    """Refuse `published` where it would change nothing."""
    if settings.published and not published_parts(settings, learner):
        raise InputError(
            f"feedforward {learner} has no published form; leave published out, or set "
            f"feedforward to one of {', '.join(WITH_PUBLISHED_FORM)}"
        )


def conditions_in_words(settings: ArmRunSettings, learner: str) -> Iterator[str]:
    """Paragraphs for a report."""
    if parts := published_parts(settings, learner):
        yield f"In the published form, for comparison: {' and '.join(parts)}."
    if settings.simulated and (truths := "; ".join(_true_values(settings))):
        is_benchmark = settings.plant_name == "benchmark"
        plant = "the benchmark plant, whose values are invented" if is_benchmark else "simulated"
        yield f"The arm is {plant}. The controller is not told its true values: {truths}."


def _true_values(settings: ArmRunSettings) -> Iterator[str]:
    """Each way in which the plant differs from its description, such as "payload 2.5 kg"."""
    filled = with_plant_filled_in(settings)
    for name, declaration in declarations(PlantSettings).items():
        value = getattr(filled, name)
        if value and name not in ("rate", "start"):
            numbers = value if declaration.is_list else [value]
            text = ", ".join(f"{number:.3g}" for number in numbers)
            yield f"{name} {text} {declaration.unit}".strip()
