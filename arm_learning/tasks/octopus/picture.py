"""A picture of the arm, with its muscles coloured by activation."""

import numpy as np
from PIL import Image, ImageDraw

from arm_learning.simulation.octopus import body
from arm_learning.simulation.octopus.body import FOOD_RADIUS, Contact

SIZE = 400  # [pixel]
_OVERSAMPLING = 2  # Pillow draws without smoothing
_HALF_VIEW = 1.35  # [arm lengths] a squeezed arm stretches
WATER, FLESH, GOAL, MOUTH = (14, 36, 56), (52, 78, 104), (88, 200, 130), (190, 130, 220)
_RAMP = np.array([(150, 175, 200), (255, 205, 70), (255, 60, 40)])  # at rest, 0.3 and 1


def muscle_colours(activations: np.ndarray) -> np.ndarray:
    """(muscles, 3) from 0 to 255: grey-blue at rest, through yellow, to red at full activation."""
    return np.stack([np.interp(activations, [0, 0.3, 1], channel) for channel in _RAMP.T], axis=1)


def draw(arm: np.ndarray, inputs: np.ndarray, target: np.ndarray, contact: Contact) -> np.ndarray:
    """An RGB image (SIZE, SIZE, 3) of bytes, centred on the base.

    `arm` is one state, `inputs` one input row and `target` one target row, as `body` defines them.
    """
    size, points = SIZE * _OVERSAMPLING, body.positions(arm)
    scale = size / 2 / (_HALF_VIEW * (len(points) - 1) * body.SEGMENT_LENGTH)
    image = Image.new("RGB", (size, size), WATER)
    pen = ImageDraw.Draw(image)

    def pixels(metres: np.ndarray) -> list[float]:
        return list((size / 2 + metres * [scale, -scale]).ravel())

    def bounding_box(centre: np.ndarray, radius: float) -> list[float]:
        return pixels(centre + radius * np.array([[-1, 1], [1, -1]]))

    if contact.sticky:
        pen.ellipse(
            bounding_box(np.array([contact.mouth_x, contact.mouth_y]), contact.radius), MOUTH
        )
    pen.ellipse(bounding_box(target[:2], FOOD_RADIUS if contact.sticky else contact.radius), GOAL)
    pen.ellipse(bounding_box(np.zeros(2), 0.6 * body.BASE_WIDTH), FLESH)
    pen.polygon(pixels(np.vstack([points[:, 0], points[::-1, 1]])), FLESH)
    colours = muscle_colours(inputs[:-1]).astype(int).tolist()
    for ends, colour in zip(body.muscle_ends(arm), colours, strict=True):
        pen.line(pixels(ends), tuple(colour), width=2 * _OVERSAMPLING)
    return np.array(image.reduce(_OVERSAMPLING))
