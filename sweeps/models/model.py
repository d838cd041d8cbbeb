"""A learner with its fit parameters, and the model whose output it reads."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from learners.contract import Learner
from storage.keys import key_of


@dataclass(frozen=True, eq=False)
class Model:
    learner: Learner
    front_end: "Model | None" = None
    timeout: float | None = None

    @cached_property
    def own_parameters(self) -> dict[str, Any]:
        return self.learner.model_dump(exclude=set(self.learner.weight_names()))

    @cached_property
    def parameters(self) -> dict[str, Any]:
        """As the setting columns show them."""
        if self.front_end is None:
            return self.own_parameters
        name = str(self.learner.front_end)
        prefixed = {f"{name}_{key}": value for key, value in self.front_end.parameters.items()}
        return self.own_parameters | {name: self.front_end.learner.name} | prefixed

    @cached_property
    def key(self) -> int:
        return key_of(self.learner.name, self.learner.version, self.own_parameters)

    @property
    def stages(self) -> list["Model"]:
        return [self.front_end, self] if self.front_end else [self]

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The learners' own values for the setting columns, weights included."""
        own = {name: field.default for name, field in type(self.learner).model_fields.items()}
        inner = self.front_end.defaults if self.front_end else {}
        return own | {f"{self.learner.front_end}_{name}": value for name, value in inner.items()}
