"""The map that an address asks for: its axes, what it holds still, and what colours it."""

from functools import cached_property
from typing import Any

import numpy as np
from flask import request

from sweeps.explorer.addresses import chosen
from sweeps.explorer.pictures import Picture
from sweeps.explorer.points import Point
from sweeps.explorer.wording import number
from sweeps.query.rows import Row, rows_of
from sweeps.report.chart import synthetic_note
from sweeps.report.charts import planes
from sweeps.report.charts.phases import map_of, readable_axes
from sweeps.report.charts.planes import Plane, Shading, measure_name, metric_shading, place_of, step_name
from sweeps.report.style import Figure
from sweeps.robustness.factors import Factor
from sweeps.wording import spelt

QUARTERS = ("1", "2", "3", "4")
MANY_LEVELS = 12  # among factors with more, the learner's own order counts


class Map:
    """Other parameters are held at the point's values, unless the address pools them. Its group must have a factor."""

    def __init__(self, point: Point) -> None:
        self.point, self.group, self._landscape = point, point.group, point.surroundings
        self.pooled = request.args.getlist("all")

    @cached_property
    def axes(self) -> tuple[Factor, ...]:
        """Unless the address says, they are those with the most levels."""
        factors = self.group.factors
        ranked = sorted(factors.values(), key=lambda each: (-min(len(each.levels), MANY_LEVELS), not each.is_numeric))
        x, y = (factors.get(request.args.get(side, "")) for side in "xy")
        first = x or y or ranked[0]
        if x and y and x is not y:
            return x, y
        tied = self._landscape.moving_with(first)
        if not (
            others := [each for each in ranked if each not in tied] or [each for each in ranked if each is not first]
        ):
            return (first,)
        return (x, others[0]) if x else (others[0], y) if y else readable_axes((first, others[0]))

    @cached_property
    def quarters(self) -> dict[Factor, str]:
        """The quarter of its values to which a range of a design is kept."""
        asked = {each: request.args.get(f"quarter.{each.name}") for each in self.group.drawn if each not in self.axes}
        return {factor: quarter for factor, quarter in asked.items() if quarter in QUARTERS and len(factor.levels) > 3}

    @cached_property
    def plane(self) -> Plane:
        fixed = [*self.axes, *self.group.drawn]
        pooled = tuple(each for name, each in self.group.factors.items() if name in self.pooled and each not in fixed)
        bounds = {factor: quarter_of(factor, quarter) for factor, quarter in self.quarters.items()}
        pools_seeds = "seed" in self.pooled and bool(self.group.seeds)
        return Plane(self._landscape, self.axes, self.group.drawn, pooled, pools_seeds, bounds)

    @cached_property
    def _judgements(self) -> dict[str, Shading]:
        criteria, found = self._landscape.criteria, {}
        if self._landscape.metric:
            found["ordering"] = planes.ORDERING
            if criteria.order:
                found |= {"verdict": planes.VERDICT, "holding": planes.HOLDING}
            if criteria.findings:
                found |= {"likelihood": planes.LIKELIHOOD, "matched": planes.MATCHED}
        return found

    @cached_property
    def colours(self) -> dict[str, str]:
        """The menu of what can colour it. A metric's key is set apart, since it may be called `likelihood`."""
        measures = {f"={each.key}": measure_name(*each) for each in self.group.measures}
        return {key: shading.name for key, shading in self._judgements.items()} | measures

    @property
    def colour(self) -> str | None:
        return chosen("colour", list(self.colours))

    @cached_property
    def steps(self) -> dict[str, Any]:
        """The sizes at which a metric can be shown, the largest first."""
        return {repr(step): step for step in self._landscape.steps[1][::-1]}

    @property
    def step_names(self) -> dict[str, str]:
        if self.colour in self._judgements:
            return {}
        return {key: step_name(self._landscape, step) for key, step in self.steps.items()}

    @property
    def step(self) -> str | None:
        return chosen("size", list(self.step_names))

    @cached_property
    def shading(self) -> Shading:
        if self.colour in self._judgements:
            return self._judgements[self.colour]
        (measure,) = (each for each in self.group.measures if f"={each.key}" == self.colour)
        return metric_shading(self._landscape, *measure, self.steps[str(self.step)])

    @property
    def address(self) -> dict[str, Any]:
        """That of its picture. It is the same for every point on it, so that a click draws no new map."""
        alike, landscape = self.plane.settings, self.group.landscape
        if self.step and len(landscape.ladders) > 1:  # the size must be one of its own
            alike = alike & (landscape.ladder_of == landscape.ladder_of[self.point.position])
        return {
            "sweep": self.group.sweep.name,
            "at": landscape.id_of(int(alike.argmax())) if alike.any() else self.point.id,
            **{side: factor.name for side, factor in zip("xy", self.axes, strict=False)},
            "colour": self.colour,
            "size": self.step,
            "all": self.pooled,
            **{f"quarter.{factor.name}": quarter for factor, quarter in self.quarters.items()},
        }

    @cached_property
    def picture(self) -> Picture:
        chart, sweep = map_of(self.plane, self.shading, self.group.landscape.reference), self.group.sweep
        return Picture(chart, lambda: rows_of(sweep.views.sql(chart.sql)), synthetic_note(sweep), self._places)

    def place_of(self, point: Point) -> list[float] | None:
        """Where a setting lies on the axes, if it is on this map."""
        if point.group is not self.group or not self.plane.settings[point.position]:
            return None
        return [place_of(factor, int(factor.codes[point.position])) for factor in self.axes]

    def _places(self, rows: list[Row], figure: Figure) -> dict[str, Any]:
        """What the browser needs to tell the cell under the pointer."""
        panel, cells, sides = figure.axes[0], self.plane.cells(rows), []
        spans, limits = panel.get_position().get_points().T.tolist(), (panel.get_xlim(), panel.get_ylim())
        for factor, codes, span, ends in zip(self.axes, cells.codes, spans, limits, strict=False):
            used, which = np.unique(codes, return_inverse=True)
            levels = [[code, place_of(factor, code), spelt(factor.levels[code])] for code in used.tolist()]
            scale = {"span": span, "limits": ends, "isLog": factor.is_logarithmic}
            scale["count"] = len(used if factor.is_numeric else factor.levels)
            sides.append({"name": factor.name, "levels": levels, "cells": which.tolist(), **scale})
        # Of the settings that a pooled cell stands for, a click is to choose the one most like the present.
        names_settings = self.plane.is_scattered or not self.plane.is_pooled
        return {
            "sides": sides,
            "isScattered": self.plane.is_scattered,
            "strip": spans[1],
            "values": [_spelt_value(self.shading, value) for value in cells.values],
            "settings": list(map(self._landscape.id_of, cells.examples)) if names_settings else None,
        }


def _spelt_value(shading: Shading, value: Any) -> str:
    if shading.scale == "names":
        return value or "incomplete"
    return "no value" if value is None else f"{shading.name}: {number(value)}"


def quarter_of(factor: Factor, quarter: str) -> tuple[int, int]:
    """Its first and last level."""
    count, number = len(factor.levels), int(quarter)
    return count * (number - 1) // 4, count * number // 4 - 1
