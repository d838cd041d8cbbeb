-- How far each trial has come. Its steps are the fit, and the measuring of each item that its sweep asks for.
-- There can be too many pairs of trial and step to hold, so a set of steps is kept as bits: 64 to a page.

-- The fit is the item 0, and the first bit of the first page.
CREATE VIEW stored.step_bits AS
SELECT item, (number // 64)::INTEGER AS page, 1::UBIGINT << (number % 64)::UBIGINT AS bit
FROM (
    SELECT key AS item, row_number() OVER (ORDER BY min(sweep), key) AS number FROM stored.items GROUP BY key
    UNION ALL SELECT 0::UBIGINT, 0
);

CREATE VIEW stored.wanted_steps AS
SELECT sweep, _item_set, is_front_end, page, bit_or(bit) AS wanted
FROM (
    SELECT sweep, _item_set, false AS is_front_end, key AS item FROM stored.steps
    UNION ALL SELECT sweep, _item_set, true, 0::UBIGINT FROM stored.item_sets
)
JOIN stored.step_bits USING (item) GROUP BY ALL;

-- It takes the names of stored.uses and stored.outcomes, or of parts of them.
-- A step has failed if it was tried and has never succeeded.
CREATE MACRO stored.progress(_uses, _outcomes) AS TABLE
SELECT sweep, trial,
       CASE WHEN bool_or((wanted & tried & ~succeeded) <> 0) THEN 'failed'
            WHEN bool_and((wanted & coalesce(tried, 0)) = wanted) THEN 'done'
            ELSE 'missing' END AS status
FROM query_table(_uses)
JOIN stored.wanted_steps USING (sweep, _item_set, is_front_end)
LEFT JOIN (
    SELECT trial, page, bit_or(bit) AS tried, bit_or(CASE WHEN error IS NULL THEN bit ELSE 0 END) AS succeeded
    FROM query_table(_outcomes) JOIN stored.step_bits USING (item) GROUP BY ALL
) USING (trial, page)
GROUP BY sweep, trial;

-- The latest error of each step that has failed. The label of the fit is NULL.
CREATE VIEW stored.failures AS
WITH erring AS (
    -- The OR keeps DuckDB from turning the join round, and so holding every outcome in memory.
    FROM stored.outcomes
    WHERE error NOT NULL OR trial IN (SELECT DISTINCT trial FROM stored.outcomes WHERE error NOT NULL)
), attempts AS (
    SELECT trial, page, error, CASE WHEN error NOT NULL THEN finished END AS failed_at,
           CASE WHEN error NOT NULL THEN files END AS files, bit_or(bit) AS steps
    FROM erring JOIN stored.step_bits USING (item) GROUP BY ALL
), latest AS (
    SELECT trial, page, error, files, steps & ~coalesce(bit_or(steps) OVER overruling, 0) AS steps
    FROM attempts
    WINDOW overruling AS (
        PARTITION BY trial, page ORDER BY failed_at DESC NULLS FIRST, error
        ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
), wanted AS (
    SELECT DISTINCT sweep, _item_set, trial, page, error, files, steps & wanted AS steps
    FROM latest
    JOIN stored.uses USING (trial)
    JOIN stored.wanted_steps USING (sweep, _item_set, is_front_end, page)
    WHERE error NOT NULL
), labels AS (
    SELECT sweep, _item_set, key AS item, item AS label FROM stored.steps
)
SELECT DISTINCT sweep, trial, label, error, files
FROM wanted JOIN (FROM labels JOIN stored.step_bits USING (item)) USING (sweep, _item_set, page) WHERE steps & bit <> 0;

CREATE VIEW stored.fit_outcomes AS
SELECT trial, unnest(arg_max({seconds: seconds, node: node, versions: versions}, (error IS NULL, finished)))
FROM stored.outcomes WHERE item = 0 GROUP BY trial;

CREATE VIEW trials AS
WITH failed AS (
    SELECT sweep, trial,
           coalesce(any_value(error) FILTER (label IS NULL), min(error)) AS error,
           CASE WHEN count(label) = count(*) THEN list_sort(list_distinct(list(label))) END AS failed_items,
           arg_max(files, len(files)) AS failed_files
    FROM stored.failures GROUP BY sweep, trial
), read_by_successes AS (
    SELECT sweep, trial, arg_max(files, len(files)) AS files
    FROM (
        SELECT trial, page, files, bit_or(bit) AS steps
        FROM stored.outcomes JOIN stored.step_bits USING (item) WHERE error IS NULL AND files NOT NULL GROUP BY ALL
    )
    JOIN stored.uses USING (trial)
    JOIN stored.wanted_steps USING (sweep, _item_set, is_front_end, page)
    WHERE steps & wanted <> 0 GROUP BY sweep, trial
), listed AS (
    -- A trial that several schemes, seeds or variants share is listed once, under the first.
    SELECT DISTINCT ON (sweep, trial) sweep, trial, learner, parameters, $data, $inputs, fraction, size, replicate
    FROM stored.uses
    JOIN (SELECT sweep, _fit_setting, $data, $stored_inputs FROM stored.fit_settings) USING (sweep, _fit_setting)
    ORDER BY corpus, scheme, seed, learner, parameters, size, replicate, $inputs
)
SELECT sweep, format('{:016x}', trial) AS trial, learner, parameters,
       $data, $inputs, fraction, size, replicate, status, error, seconds, node, failed_items,
       versions::JSON::MAP(VARCHAR, VARCHAR) AS versions,
       (CASE WHEN len(failed_files) > coalesce(len(files), 0) THEN failed_files ELSE files END)
           ::JSON::MAP(VARCHAR, VARCHAR) AS files
FROM listed
JOIN stored.progress('stored.uses', 'stored.outcomes') USING (sweep, trial)
LEFT JOIN stored.fit_outcomes USING (trial)
LEFT JOIN failed USING (sweep, trial)
LEFT JOIN read_by_successes USING (sweep, trial)
ORDER BY corpus, $inputs, scheme, seed, learner, parameters, size, replicate;
