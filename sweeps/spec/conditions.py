"""The key `where`: a condition in SQL that a point must meet."""

import re

import duckdb
import numpy as np
import pyarrow as pa

from learners.data.ragged import Array, offsets_of
from learners.errors import InputError
from storage.views.names import folded
from sweeps.models.model import Model

_SEALED = {"enable_external_access": False, "autoinstall_known_extensions": False, "autoload_known_extensions": False}


def meeting(condition: str, models: list[Model], weights: list[Array]) -> list[Array]:
    """Says for each model whether each of its sets of weights (points, weights) meets the condition."""
    names = dict.fromkeys(name for model in models for name in model.defaults)
    mentioned = set(re.findall(r"\w+", folded(condition)))
    counts = list(map(len, weights))
    model_of = np.arange(len(models)).repeat(counts)
    weight_names = [weight.name for weight in models[0].weights]
    try:
        columns = {"_model": pa.array(model_of)}
        for name in filter(lambda name: folded(name) in mentioned, names):
            if name in weight_names:
                columns[name] = pa.array(np.concatenate([each[:, weight_names.index(name)] for each in weights]))
            else:
                columns[name] = pa.array([model.values.get(name) for model in models]).take(model_of)
        with duckdb.connect(config={**_SEALED, "python_enable_replacements": False}) as connection:
            found = connection.from_arrow(pa.table(columns)).project(duckdb.SQLExpression(condition)).to_arrow_table()
    except (duckdb.Error, pa.ArrowException) as error:
        cause = str(error).partition("\n")[0].rpartition("Error: ")[2]
        raise InputError(
            f"{cause.rstrip('.!')}. Write SQL, with text in 'single quotes', on: {', '.join(names)}."
        ) from error
    if found.schema.types != [pa.bool_()] or len(found) != len(model_of):
        raise InputError('give a condition that is true or false of each point, as in "w_mono < 2 * w_reliability".')
    is_met = found[0].fill_null(False).to_numpy()
    if not is_met.any():
        raise InputError(f'no point has "{condition:.200}". Loosen it.')
    return np.split(is_met, offsets_of(counts)[1:-1])
