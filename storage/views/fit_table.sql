-- One of a learner's own tables, for every setting whose trial or front end made it.
CREATE VIEW $view AS
SELECT $setting, fraction, size, replicate, $columns
FROM stored.grid
JOIN (
    SELECT sweep, _fit_setting, trial, fraction, size, replicate
    FROM stored.uses WHERE list_contains(tables, $name)
) USING (sweep, _fit_setting)
JOIN stored.$view AS fit USING (trial);
