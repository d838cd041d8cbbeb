-- The views that every learner has. The schemas `stored` and `fits` hold the files as they are.
-- `Views.run` explains the placeholders.

CREATE VIEW stored.grid AS
SELECT sweep, format('{:016x}', _setting) AS setting, format('{:016x}', _point) AS point, learner, $data, $parameters,
       _fit_setting, _setting, _point, _analysis, _is_reference, _design_row, _weights, _labels,
       _sizes, _metric, _threshold, _crossing, _expects_order, _item_set
FROM stored.settings JOIN stored.fit_settings USING (sweep, _fit_setting);

CREATE VIEW settings AS SELECT $columns() FROM stored.grid;

CREATE VIEW reference_settings AS SELECT $columns() FROM stored.grid WHERE _is_reference;

-- Tableaux in a form that is quick to weigh. DuckDB sums a list far faster as an inner product with ones.
-- A NULL tableau has a probability of 0, so it counts only towards the size.
CREATE MACRO stored.prepare(tableaux) AS {
    size: len(tableaux),
    ones: [1::DOUBLE FOR rivals IN tableaux IF rivals NOT NULL],
    possible: [
        {ones: [1::DOUBLE FOR rival IN rivals], rivals: [[-violations FOR violations IN rival] FOR rival IN rivals]}
        FOR rivals IN tableaux IF rivals NOT NULL
    ]
};

-- The twin of sweeps/orders/curves.py. An overflow of exp gives infinity, and so a probability of 0.
CREATE MACRO stored.weigh(value, prepared, weights) AS
coalesce(value, list_inner_product(prepared.ones, [
    1 / (1 + list_inner_product(tableau.ones, [exp(list_inner_product(rival, weights)) FOR rival IN tableau.rivals]))
    FOR tableau IN prepared.possible
]) / prepared.size);

-- What is asked of a trial: each item of its set, and the fit itself, which is the item 0 and has no label.
CREATE VIEW stored.steps AS
SELECT sweep, _item_set, key, item FROM stored.items
UNION ALL SELECT sweep, _item_set, 0::UBIGINT, NULL FROM stored.item_sets;

-- The subquery keeps DuckDB from pairing all trials with all items in memory.
CREATE MACRO stored.measured(_uses) AS TABLE
SELECT sweep, _fit_setting, fraction, size, replicate, item, metric, value AS _value, tableaux AS _tableaux
FROM (
    SELECT sweep, _fit_setting, _item_set, fraction, size, replicate, item AS key, metric, value, tableaux
    FROM query_table(_uses) JOIN stored.measurements USING (trial) WHERE NOT is_front_end
)
JOIN (
    SELECT sweep, _item_set, key, item FROM stored.steps
) USING (sweep, _item_set, key);

CREATE VIEW scores AS
SELECT $columns(fraction, size, replicate, item, metric, value)
FROM (
    SELECT *, stored.weigh(_value, _prepared, _weights) AS value
    FROM $grid
    JOIN (SELECT *, stored.prepare(_tableaux) AS _prepared FROM stored.measured('$uses')) USING (sweep, _fit_setting)
    WHERE $in_slice
);

CREATE MACRO stored.standard_error(scores) AS list_stddev_samp(scores) / sqrt(list_count(scores));

-- Replicates are gathered before the settings join them, so that a filter on settings cuts the work.
-- Those without tableaux are the same under all weights, and so are summarised just once.
CREATE VIEW curves AS
WITH gathered AS (
    SELECT sweep, _fit_setting, fraction, size, item, metric, bool_or(_tableaux NOT NULL) AS _needs_weights,
           list({_value: _value, _tableaux: _tableaux} ORDER BY replicate) AS _replicates
    FROM stored.measured('$uses') GROUP BY ALL
), points AS (
    SELECT sweep, _fit_setting, fraction, size, item, metric, _needs_weights,
           [r._value FOR r IN _replicates] AS _plain,
           list_avg(_plain) AS _mean, stored.standard_error(_plain) AS _se, list_count(_plain) AS _n,
           CASE WHEN _needs_weights
                THEN [{_value: r._value, _prepared: stored.prepare(r._tableaux)} FOR r IN _replicates] END AS _to_weigh
    FROM gathered
), weighed AS (
    SELECT *, [stored.weigh(r._value, r._prepared, _weights) FOR r IN _to_weigh] AS _values
    FROM $grid JOIN points USING (sweep, _fit_setting) WHERE $in_slice
)
SELECT $columns(fraction, size, item, metric, mean, se, n)
FROM (
    SELECT *, CASE WHEN _needs_weights THEN list_avg(_values) ELSE _mean END AS mean,
           CASE WHEN _needs_weights THEN stored.standard_error(_values) ELSE _se END AS se,
           CASE WHEN _needs_weights THEN list_count(_values) ELSE _n END AS n
    FROM weighed
);

CREATE VIEW onsets AS
SELECT $columns(item, metric, threshold, crossing, onset, lower, upper, status, recrossings, onset_months)
FROM (
    SELECT grid.*, item, _metric AS metric, _threshold AS threshold, _crossing AS crossing,
           onset[position] AS onset,
           _sizes[first_above[position]] AS lower,
           _sizes[first_above[position] + 1] AS upper,
           CASE WHEN first_above[position] IS NULL THEN 'incomplete'
                WHEN first_above[position] = 0 THEN 'early'
                WHEN first_above[position] = len(_sizes) THEN 'never'
                ELSE 'crossed' END AS status,
           recrossings[position] AS recrossings, onset_months[position] AS onset_months
    FROM stored.grid
    LEFT JOIN stored.analyses ON analysis = _analysis
    JOIN stored.items USING (sweep, _item_set)
    WHERE _metric IS NOT NULL
);

-- A design row of -2 is REFERENCE_ONLY.
CREATE VIEW orders AS
SELECT $columns(metric, threshold, crossing, ordering, verdict, fits_findings, in_shares)
FROM (
    SELECT grid.*, _metric AS metric, _threshold AS threshold, _crossing AS crossing, ordering,
           CASE WHEN _expects_order THEN coalesce(verdict, 'incomplete') END AS verdict,
           fits_findings, _design_row <> -2 AS in_shares
    FROM stored.grid LEFT JOIN stored.analyses ON analysis = _analysis
);

CREATE VIEW likelihoods AS
SELECT $columns(likelihood, matched, labels)
FROM (
    SELECT *, [label FOR label IN coalesce(_labels, []) IF label <> ''] AS labels
    FROM stored.grid LEFT JOIN stored.analyses ON analysis = _analysis
);
