"""Entity alignment: which entities of two graphs are the same thing."""

from kgplatform.alignment.completion import Bridge
from kgplatform.alignment.problem import Problem, Side
from kgplatform.alignment.saved import Alignment
from kgplatform.alignment.training import train

__all__ = ["Alignment", "Bridge", "Problem", "Side", "train"]
