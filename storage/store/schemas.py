"""The store's own tables. Types are declared, never inferred: a guess once turned 0.4 into 0."""

import pyarrow as pa

KEY = pa.uint64()
WHOLE_SAMPLE = 0
"""In place of an item's key: the fit itself, with its whole-sample metrics."""
OFF_DESIGN = -1
"""In place of a setting's row in a Sobol design: it is in none."""
REFERENCE_ONLY = -2
"""In place of that row: the setting was added to a design as its stated reference, and counts in no share."""
CUT_DESIGN = -3
"""In place of that row: `where` took other rows out of the design, which so gives no indices."""

COLUMN_TYPES = {"bool": pa.bool_(), "int": pa.int64(), "float": pa.float64(), "str": pa.string()}

# Shared between sweeps, and named by content.

OUTCOMES = pa.schema(
    {
        "trial": KEY,
        "item": KEY,
        "error": pa.string(),  # NULL for success
        "sweep": pa.string(),  # that asked for it
        "learner": pa.string(),
        "seconds": pa.float64(),
        "estimate": pa.float64(),  # the seconds that the learner expected
        "node": pa.string(),
        "finished": pa.float64(),  # Unix time
        "versions": pa.string(),  # of the software on that node, as JSON
        "failed_for": pa.string(),  # the key of the sweep record that is not to try again; NULL for a passing fault
        # For a user's learner:
        "origin": KEY,  # the key that the trial would have if the user's files had never changed
        "files": pa.string(),  # a digest of each thing that the learner had imported or opened, as JSON
    }
)
MEASUREMENTS = pa.schema(
    {
        "trial": KEY,
        "item": KEY,
        "metric": pa.string(),
        "value": pa.float64(),
        "tableaux": pa.list_(pa.list_(pa.list_(pa.float64()))),  # in place of a value that needs weights
    }
)
ANALYSES = pa.schema(
    {
        "analysis": KEY,
        "ordering": pa.string(),
        "verdict": pa.string(),
        "fits_findings": pa.bool_(),
        "likelihood": pa.float64(),
        "likelihood_of_rest": pa.float64(),  # of the findings that are not held out; NULL if none is
        "matched": pa.int16(),
        # One element for each item of the sweep.
        "onset": pa.list_(pa.float64()),
        "first_above": pa.list_(pa.int16()),  # a position among the sizes; past the last for never
        "recrossings": pa.list_(pa.int16()),
        "onset_months": pa.list_(pa.float64()),  # NULL unless the samples are in order of age
    }
)
CHAINS_TABLE = "chains"
CHAINS = pa.schema(
    {
        "trial": KEY,
        "chain": KEY,
        "seconds": pa.float64(),
        "files": pa.string(),  # as in the outcomes
        "state": pa.binary(),  # what the sampler keeps of it
    }
)
"""The finished chains of a fit, from which one with more chains starts. It is stored like a learner's table."""

# One of each for every sweep. The first two also hold the parameters' columns.

FIT_SETTINGS = pa.schema(
    {
        "sweep": pa.string(),
        "_fit_setting": KEY,
        "_sizes": pa.list_(pa.int64()),
        "_metric": pa.string(),
        "_threshold": pa.float64(),
        "_crossing": pa.string(),
        "_expects_order": pa.bool_(),
        "_item_set": pa.int64(),
    }
)
SETTINGS = pa.schema(
    {
        "sweep": pa.string(),
        "_fit_setting": KEY,
        "_setting": KEY,
        "_point": KEY,
        "_analysis": KEY,
        "_is_reference": pa.bool_(),
        "_design_row": pa.int64(),  # in a Sobol design, or one of the marks above
        "_weights": pa.list_(pa.float64()),
        "_labels": pa.list_(pa.string()),  # of each [[learners]] that has it: "" for none, and NULL if none has any
    }
)
USES = pa.schema(
    {
        "sweep": pa.string(),
        "_fit_setting": KEY,
        "trial": KEY,
        "is_front_end": pa.bool_(),
        "learner": pa.string(),
        "parameters": pa.string(),
        "tables": pa.list_(pa.string()),  # those that the setting takes from this trial
        "fraction": pa.float64(),
        "size": pa.int64(),
        "replicate": pa.int64(),
        "_item_set": pa.int64(),
    }
)
ITEMS = pa.schema(
    {
        "sweep": pa.string(),
        "key": KEY,
        "item": pa.string(),
        "position": pa.int64(),
        "_item_set": pa.int64(),  # each corpus has one of the sweep's sets; format 1 had only the set 0
    }
)
RECORD = pa.schema({"manifest": pa.string()})  # one of this sweep alone, from which a lost manifest is rebuilt
USER_FILES_TABLE = "user_files"
USER_FILES = pa.schema(
    {"sweep": pa.string(), "path": pa.string(), "named": pa.string(), "content": pa.binary(), "is_read": pa.bool_()}
)
"""What it takes of the user's to run a sweep again. A sweep that needs nothing has no such table."""

SHARED_TABLES = {"outcomes": OUTCOMES, "measurements": MEASUREMENTS, "analyses": ANALYSES}
SWEEP_TABLES = {"fit_settings": FIT_SETTINGS, "settings": SETTINGS, "uses": USES, "items": ITEMS}
