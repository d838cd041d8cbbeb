-- The views that every learner has. The `stored` schema holds the files as they are.
-- $$setting stands for the setting columns.

CREATE VIEW stored.grid AS
SELECT *, format('{:016x}', _setting) AS setting, format('{:016x}', _point) AS point
FROM stored.settings JOIN stored.fit_settings USING (sweep, _fit_setting);

CREATE VIEW settings AS SELECT $setting FROM stored.grid;

CREATE VIEW reference_settings AS SELECT $setting FROM stored.grid WHERE _is_reference;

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
SELECT $setting, fraction, size, replicate, item, metric, stored.weigh(_value, _tableaux, _weights) AS value
FROM stored.grid JOIN stored.measured USING (sweep, _fit_setting);

-- Replicates are gathered before the settings join them, so that a filter on settings cuts the work.
CREATE VIEW curves AS
SELECT $setting, fraction, size, item, metric,
       list_avg(_values) AS mean,
       list_stddev_samp(_values) / sqrt(list_count(_values)) AS se,
       list_count(_values) AS n
FROM (
    SELECT *, list_transform(_replicates, lambda r: stored.weigh(r._value, r._tableaux, _weights)) AS _values
    FROM stored.grid JOIN (
        SELECT sweep, _fit_setting, fraction, size, item, metric,
               list({_value: _value, _tableaux: _tableaux} ORDER BY replicate) AS _replicates
        FROM stored.measured GROUP BY ALL
    ) USING (sweep, _fit_setting)
);

CREATE VIEW onsets AS
SELECT $setting, item, _metric AS metric, _threshold AS threshold, _crossing AS crossing,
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
WHERE _metric IS NOT NULL;

CREATE VIEW orders AS
SELECT $setting, _metric AS metric, _threshold AS threshold, _crossing AS crossing, ordering,
       CASE WHEN _expects_order THEN coalesce(verdict, 'incomplete') END AS verdict,
       fits_findings
FROM stored.grid LEFT JOIN stored.analyses ON analysis = _analysis;

CREATE VIEW trials AS
WITH wanted AS (
    SELECT sweep, trial, 0::UBIGINT AS item FROM stored.uses
    UNION
    SELECT sweep, trial, key FROM stored.uses JOIN stored.items USING (sweep) WHERE NOT is_front_end
), latest AS (
    SELECT DISTINCT ON (trial, item) * EXCLUDE (sweep) FROM stored.outcomes ORDER BY error IS NULL DESC, finished DESC
), progress AS (
    SELECT sweep, trial,
           CASE WHEN count(error) > 0 THEN 'failed'
                WHEN count(finished) = count(*) THEN 'done'
                ELSE 'missing' END AS status,
           min(error) AS error,
           any_value(seconds) FILTER (item = 0) AS seconds,
           any_value(node) FILTER (item = 0) AS node
    FROM wanted LEFT JOIN latest USING (trial, item) GROUP BY sweep, trial
)
-- A trial that several schemes or seeds share is listed once, under the first.
SELECT DISTINCT ON (sweep, trial)
       sweep, format('{:016x}', trial) AS trial, uses.learner, parameters,
       corpus, talkers, scheme, seed, fraction, size, replicate, status, error, seconds, node
FROM stored.uses
JOIN stored.fit_settings USING (sweep, _fit_setting)
JOIN progress USING (sweep, trial)
ORDER BY corpus, scheme, seed, uses.learner, parameters, size, replicate;
