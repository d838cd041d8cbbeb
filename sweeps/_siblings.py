"""Imports our other packages from beside this one, so that a user's storage.py or cluster.py cannot stand in."""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path

ROOT = Path(__file__).parents[1]
SIBLINGS = ("cluster", "learners", "storage")

for _name in SIBLINGS:
    _spec = PathFinder.find_spec(_name, [str(ROOT)])
    if _spec and _spec.loader and getattr(sys.modules.get(_name), "__file__", None) != _spec.origin:
        sys.modules[_name] = module_from_spec(_spec)
        _spec.loader.exec_module(sys.modules[_name])
