-- The views that every learner has. The schemas `stored` and `fits` hold the files as they are.
-- `Views.run` explains the placeholders.

CREATE VIEW stored.grid AS
SELECT sweep, format('{:016x}', _setting) AS setting, format('{:016x}', _point) AS point, learner, $data, $parameters,
       _fit_setting, _setting, _analysis, _is_reference, _design_row, _weights,
       _sizes, _metric, _threshold, _crossing, _expects_order
FROM stored.settings JOIN stored.fit_settings USING (sweep, _fit_setting);

CREATE VIEW settings AS SELECT $columns() FROM stored.grid;

CREATE VIEW reference_settings AS SELECT $columns() FROM stored.grid WHERE _is_reference;

-- The twin of sweeps/orders/curves.py. An overflow of exp gives infinity, and so a probability of 0.
CREATE MACRO stored.weigh(value, tableaux, weights) AS
coalesce(value, list_avg(list_transform(tableaux, lambda rivals:
    CASE WHEN rivals IS NULL THEN 0
    ELSE 1 / (1 + coalesce(list_sum(list_transform(rivals, lambda rival:
        exp(-list_inner_product(rival, weights)))), 0))
    END)));

CREATE VIEW stored.measured AS
SELECT uses.sweep, _fit_setting, fraction, size, replicate, items.item, metric,
       value AS _value, tableaux AS _tableaux
FROM stored.uses
JOIN stored.measurements USING (trial)
JOIN (
    SELECT sweep, key, item FROM stored.items
    UNION ALL SELECT sweep, 0::UBIGINT, NULL FROM main.sweeps
) AS items ON items.sweep = uses.sweep AND items.key = measurements.item
WHERE NOT is_front_end;

CREATE VIEW scores AS
SELECT $columns(fraction, size, replicate, item, metric, value)
FROM (
    SELECT *, stored.weigh(_value, _tableaux, _weights) AS value
    FROM stored.grid JOIN stored.measured USING (sweep, _fit_setting)
);

-- Replicates are gathered before the settings join them, so that a filter on settings cuts the work.
CREATE VIEW curves AS
WITH gathered AS (
    SELECT sweep, _fit_setting, fraction, size, item, metric,
           list({_value: _value, _tableaux: _tableaux} ORDER BY replicate) AS _replicates
    FROM stored.measured GROUP BY ALL
), weighed AS (
    SELECT *, list_transform(_replicates, lambda r: stored.weigh(r._value, r._tableaux, _weights)) AS _values
    FROM stored.grid JOIN gathered USING (sweep, _fit_setting)
)
SELECT $columns(fraction, size, item, metric, mean, se, n)
FROM (
    SELECT *, list_avg(_values) AS mean,
           list_stddev_samp(_values) / sqrt(list_count(_values)) AS se,
           list_count(_values) AS n
    FROM weighed
);

CREATE VIEW onsets AS
SELECT $columns(item, metric, threshold, crossing, onset, lower, upper, status, recrossings)
FROM (
    SELECT grid.*, item, _metric AS metric, _threshold AS threshold, _crossing AS crossing,
           onset[position] AS onset,
           _sizes[first_above[position]] AS lower,
           _sizes[first_above[position] + 1] AS upper,
           CASE WHEN first_above[position] IS NULL THEN 'incomplete'
                WHEN first_above[position] = 0 THEN 'early'
                WHEN first_above[position] = len(_sizes) THEN 'never'
                ELSE 'crossed' END AS status,
           recrossings[position] AS recrossings
    FROM stored.grid
    LEFT JOIN stored.analyses ON analysis = _analysis
    JOIN stored.items USING (sweep)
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

-- The outcome of each trial's fit, and of each item that its sweep asks for. It is NULL where there is none yet.
CREATE VIEW stored.steps AS
WITH wanted AS (
    SELECT DISTINCT sweep, trial, 0::UBIGINT AS item, NULL AS label FROM stored.uses
    UNION
    SELECT sweep, trial, key, item FROM stored.uses JOIN stored.items USING (sweep) WHERE NOT is_front_end
), latest AS (
    SELECT DISTINCT ON (trial, item) * EXCLUDE (sweep) FROM stored.outcomes ORDER BY error IS NULL DESC, finished DESC
)
FROM wanted LEFT JOIN latest USING (trial, item);

CREATE VIEW trials AS
WITH progress AS (
    SELECT sweep, trial,
           CASE WHEN count(error) > 0 THEN 'failed'
                WHEN count(finished) = count(*) THEN 'done'
                ELSE 'missing' END AS status,
           coalesce(any_value(error) FILTER (item = 0), min(error)) AS error,
           CASE WHEN count(error) FILTER (item = 0) = 0
                THEN list(label ORDER BY label) FILTER (error NOT NULL) END AS failed_items,
           any_value(seconds) FILTER (item = 0) AS seconds,
           any_value(node) FILTER (item = 0) AS node,
           any_value(versions) FILTER (item = 0) AS versions,
           arg_max(files, len(files)) AS files
    FROM stored.steps GROUP BY sweep, trial
)
-- A trial that several schemes or seeds share is listed once, under the first.
SELECT DISTINCT ON (sweep, trial)
       sweep, format('{:016x}', trial) AS trial, learner, parameters,
       $data, fraction, size, replicate, status, error, seconds, node, failed_items,
       versions::JSON::MAP(VARCHAR, VARCHAR) AS versions, files::JSON::MAP(VARCHAR, VARCHAR) AS files
FROM stored.uses
JOIN (SELECT sweep, _fit_setting, $data FROM stored.fit_settings) USING (sweep, _fit_setting)
JOIN progress USING (sweep, trial)
ORDER BY corpus, scheme, seed, learner, parameters, size, replicate;
