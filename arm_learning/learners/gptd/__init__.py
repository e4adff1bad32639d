"""Gaussian-process temporal-difference learning, and the control methods built on it."""

from arm_learning.learners.gptd.engine import GPTD
from arm_learning.learners.gptd.kernels import Gaussian, Kernel, Matern, Polynomial
from arm_learning.learners.gptd.sarsa import GPSARSA

__all__ = ["GPSARSA", "GPTD", "Gaussian", "Kernel", "Matern", "Polynomial"]
