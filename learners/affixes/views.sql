-- Views that weigh the stored affix counts, by the formula of maxent.py.
-- `Views.run` in storage/views/connect.py explains the placeholders.

CREATE MACRO stored.log_odds(n, m, total, weights) AS
-(weights[1] + weights[2] * (ln(n / total) - 1) + weights[3] * (m / n - 1));

CREATE MACRO stored.spell_affix(phones, is_suffix) AS
CASE WHEN is_suffix THEN '-' || replace(phones, ' ', '') ELSE replace(phones, ' ', '') || '-' END;

CREATE MACRO stored.affix_trials(_uses) AS TABLE
SELECT sweep, _fit_setting, trial, fraction, size, replicate
FROM query_table(_uses) WHERE NOT is_front_end AND list_contains(tables, 'affix_counts');

CREATE OR REPLACE VIEW affix_counts AS
SELECT $columns(fraction, size, replicate, affix, side, affix_phones, length, n, m, total,
                terminus_frequency, parse_reliability, score)
FROM (
    SELECT *, 1 / (1 + exp(-stored.log_odds(n, m, total, _weights))) AS score
    FROM $grid
    JOIN (
        SELECT * EXCLUDE (affix),
               stored.spell_affix(counts.affix, is_suffix) AS affix,
               CASE WHEN is_suffix THEN 'suffix' ELSE 'prefix' END AS side,
               counts.affix AS affix_phones,
               len(string_split(counts.affix, ' ')) AS length,
               n / total AS terminus_frequency,
               m / n AS parse_reliability
        FROM stored.affix_trials('$uses') JOIN fits.affix_counts AS counts USING (trial)
    ) USING (sweep, _fit_setting)
);

-- The parses of a list of phones with an affix of 1 to 5 of them.
CREATE MACRO stored.affixed_parses(phones) AS
[{is_suffix: k > 0, length: abs(k)} FOR k IN [-1, 1, -2, 2, -3, 3, -4, 4, -5, 5][:2 * len(phones)]];

CREATE MACRO stored.affix_of(phones, is_suffix, length) AS
array_to_string(CASE WHEN is_suffix THEN phones[-length:] ELSE phones[:length] END, ' ');

CREATE MACRO stored.stem_of(phones, is_suffix, length) AS
array_to_string(CASE WHEN is_suffix THEN phones[:-length - 1] ELSE phones[length + 1:] END, '');

-- The probability of one parse among a word's parses with these log odds. NULL log odds are odds of 0.
CREATE MACRO stored.share(own, everyone) AS
CASE WHEN own IS NULL THEN 0
ELSE 1 / list_sum(list_transform(everyone, lambda other: exp(other - own))) END;

CREATE MACRO parses(_word) AS TABLE
WITH counts AS NOT MATERIALIZED (
    FROM fits.affix_counts SEMI JOIN stored.affix_trials('$uses') USING (trial)
), candidates AS (
    SELECT trial, list({is_suffix: is_suffix, affix: affix, stem: stem, n: n, m: m, total: total}) AS _parses
    FROM (SELECT DISTINCT trial FROM counts)
    CROSS JOIN (
        SELECT is_suffix, stored.affix_of(phones, is_suffix, length) AS affix,
               stored.stem_of(phones, is_suffix, length) AS stem
        FROM (SELECT string_split(_word, ' ') AS phones, unnest(stored.affixed_parses(phones), recursive := true))
    )
    LEFT JOIN counts USING (trial, is_suffix, affix)
    GROUP BY trial
), weighed AS (
    SELECT *, list_append(list_transform(_parses, lambda p: {
        stem: p.stem,
        affix: stored.spell_affix(p.affix, p.is_suffix),
        log_odds: stored.log_odds(p.n, p.m, p.total, _weights)
    }), {stem: replace(_word, ' ', ''), affix: NULL, log_odds: 0}) AS _weighed
    FROM $grid
    JOIN (FROM stored.affix_trials('$uses') JOIN candidates USING (trial)) USING (sweep, _fit_setting)
)
SELECT $columns(fraction, size, replicate, word, stem, affix, probability)
FROM (
    SELECT *, replace(_word, ' ', '') AS word, _parse.stem, _parse.affix,
           stored.share(_parse.log_odds, list_transform(_weighed, lambda p: p.log_odds)) AS probability
    FROM (SELECT *, unnest(_weighed) AS _parse FROM weighed)
);

-- The peripheral-position test: strings split off at the edges of utterances, with the words they came from.
-- A segmenter's are stored. The affix learner's are the parses of edge words that are more likely than not.
CREATE VIEW peripheral_affixes AS
WITH words AS (
    SELECT *, string_split(word, ' ') AS phones
    FROM stored.affix_trials('$uses') JOIN fits.lexicons USING (trial) WHERE utterance_initial + utterance_final > 0
), edge_words AS (
    SELECT sweep, _fit_setting, fraction, size, replicate, word, utterance_initial, utterance_final,
           list({is_suffix: is_suffix, affix: affix, n: n, m: m, total: total}) AS _parses
    FROM (
        SELECT *, stored.affix_of(phones, is_suffix, length) AS affix
        FROM (SELECT *, unnest(stored.affixed_parses(phones), recursive := true) FROM words)
    )
    JOIN (FROM fits.affix_counts SEMI JOIN stored.affix_trials('$uses') USING (trial)) USING (trial, is_suffix, affix)
    GROUP BY ALL
), weighed AS (
    SELECT *, list_transform(_parses, lambda p: stored.log_odds(p.n, p.m, p.total, _weights)) AS _log_odds
    FROM $grid JOIN edge_words USING (sweep, _fit_setting)
), likely AS (
    SELECT *, _parses[list_position(_log_odds, list_max(_log_odds))] AS _best
    FROM weighed WHERE stored.share(list_max(_log_odds), list_append(_log_odds, 0)) > 0.5
), edges AS (
    SELECT $setting, fraction, size, replicate, _best.is_suffix, _best.affix, word AS source,
           CASE WHEN _best.is_suffix THEN utterance_final ELSE utterance_initial END AS utterances
    FROM likely
    UNION ALL
    SELECT $setting, fraction, size, replicate, is_suffix, affix, source, utterances
    FROM $grid
    JOIN (SELECT * EXCLUDE (learner) FROM $uses JOIN fits.split_edges USING (trial) WHERE NOT is_front_end)
    USING (sweep, _fit_setting)
)
SELECT $columns(fraction, size, replicate, affix, side, length, source, utterances)
FROM (
    SELECT $setting, fraction, size, replicate, stored.spell_affix(affix, is_suffix) AS affix,
           CASE WHEN is_suffix THEN 'suffix' ELSE 'prefix' END AS side,
           len(string_split(affix, ' ')) AS length, replace(source, ' ', '') AS source, utterances
    FROM edges WHERE utterances > 0
);

-- Its rows are shown in peripheral_affixes.
DROP VIEW split_edges;
