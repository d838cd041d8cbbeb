"""The reference settings: one for each learner, corpus and scheme, from which distances are taken."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from learners.data.ragged import Array
from learners.errors import InputError
from sweeps.models.columns import GROUPING
from sweeps.plan.plan import FitSetting, Plan
from sweeps.validation import known_keys, located


def reference_keys(plan: Plan) -> list[int]:
    groups = defaultdict(list)
    for fit_setting in plan.fit_settings:
        groups[tuple(fit_setting.columns.get(name) for name in GROUPING)].append(fit_setting)
    with located(f"{plan.spec.source}: [expect]: reference"):
        columns = {name for each in plan.fit_settings for name in [*each.model.defaults, "seed"]}
        wanted = known_keys(plan.spec.expect.reference, sorted(columns))
        return [_nearest(group, {"seed": plan.spec.seeds[0]} | wanted) for group in groups.values()]


def _nearest(group: list[FitSetting], wanted: dict[str, Any]) -> int:
    """The key of the setting that has the wanted values and is nearest the learner's defaults."""
    spans = _spans(group)
    # A front end without some parameter must not pass for having the wanted value of it.
    present = {name for fit_setting in group for name in fit_setting.columns}
    best = np.inf, 0
    for fit_setting in group:
        defaults, distances = fit_setting.model.defaults, np.zeros(len(fit_setting.weights))
        for name, values in (dict.fromkeys(present) | fit_setting.columns | _weights_of(fit_setting)).items():
            if name in wanted:
                distances += np.where(_equal(values, wanted[name]), 0, np.inf)
            elif name in spans and _is_finite(defaults.get(name)) and values is not None:
                distances += ((values - defaults[name]) / spans[name]) ** 2
            elif name in defaults:
                distances += values != defaults[name]
        if distances.min() < best[0]:
            best = distances.min(), int(fit_setting.setting_keys()[distances.argmin()])
    if best[0] == np.inf:
        given = ", ".join(f"{name} = {value!r}" for name, value in wanted.items() if name != "seed")
        raise InputError(f"no setting has {given or wanted}. Give values that are on the grid.")
    return best[1]


def _weights_of(fit_setting: FitSetting) -> dict[str, Array]:
    return dict(zip((each.name for each in fit_setting.model.weights), fit_setting.weights.T, strict=True))


def _is_finite(value: Any) -> bool:
    return type(value) in (int, float) and math.isfinite(value)


def _equal(values: Any, wanted: Any) -> Array | bool:
    if isinstance(values, str) or not isinstance(wanted, int | float):
        return str(values).lower() == str(wanted).lower()
    return values is not None and np.isclose(values, wanted, rtol=1e-9, atol=0)


def _spans(group: list[FitSetting]) -> dict[str, float]:
    """The width of each numeric parameter's range."""
    seen = defaultdict(list)
    for fit_setting in {id(each.model): each for each in group}.values():
        for name, value in fit_setting.model.values.items():
            if _is_finite(value):
                seen[name].append(value)
        for name, values in _weights_of(fit_setting).items():
            seen[name] += [values.min(), values.max()]
    return {name: float(np.ptp(values)) or 1.0 for name, values in seen.items()}
