-- Views that weigh the stored affix counts, by the formula of maxent.py.
-- `Views.run` in storage/views/connect.py explains the placeholders.

CREATE MACRO stored.log_odds(n, m, total, weights) AS
-(weights[1] + weights[2] * (ln(n / total) - 1) + weights[3] * (m / n - 1));

CREATE MACRO stored.spell_affix(phones, is_suffix) AS
CASE WHEN is_suffix THEN '-' || replace(phones, ' ', '') ELSE replace(phones, ' ', '') || '-' END;

CREATE VIEW stored.own_trials AS
SELECT grid.*, trial, fraction, size, replicate
FROM stored.grid JOIN stored.uses USING (sweep, _fit_setting)
WHERE NOT is_front_end AND list_contains(tables, 'affix_counts');

CREATE OR REPLACE VIEW affix_counts AS
SELECT $columns(fraction, size, replicate, affix, side, affix_phones, length, n, m, total,
                terminus_frequency, parse_reliability, score)
FROM (
    SELECT own_trials.*,
           stored.spell_affix(affix, is_suffix) AS affix,
           CASE WHEN is_suffix THEN 'suffix' ELSE 'prefix' END AS side,
           counts.affix AS affix_phones,
           len(string_split(counts.affix, ' ')) AS length,
           n, m, total,
           n / total AS terminus_frequency,
           m / n AS parse_reliability,
           1 / (1 + exp(-stored.log_odds(n, m, total, _weights))) AS score
    FROM stored.own_trials JOIN fits.affix_counts AS counts USING (trial)
);

-- The parses of a word with an affix of 1 to 5 phones. Its phones have spaces between them.
CREATE MACRO stored.affixed_parses(word) AS
flatten(list_transform(range(1, least(len(string_split(word, ' ')), 5) + 1), lambda k: [
    {is_suffix: false, affix: array_to_string(string_split(word, ' ')[:k], ' '),
     stem: array_to_string(string_split(word, ' ')[k + 1:], '')},
    {is_suffix: true, affix: array_to_string(string_split(word, ' ')[-k:], ' '),
     stem: array_to_string(string_split(word, ' ')[:-k - 1], '')}
]));

-- The probability of one parse among a word's parses with these log odds. NULL log odds are odds of 0.
CREATE MACRO stored.share(own, everyone) AS
CASE WHEN own IS NULL THEN 0
ELSE 1 / list_sum(list_transform(everyone, lambda other: exp(other - own))) END;

CREATE MACRO parses(_word) AS TABLE
WITH candidates AS (
    SELECT trial, list({is_suffix: is_suffix, affix: affix, stem: stem, n: n, m: m, total: total}) AS _parses
    FROM (SELECT DISTINCT trial FROM fits.affix_counts)
    CROSS JOIN (SELECT unnest(stored.affixed_parses(_word), recursive := true))
    LEFT JOIN fits.affix_counts USING (trial, is_suffix, affix)
    GROUP BY trial
), weighed AS (
    SELECT *, list_append(list_transform(_parses, lambda p: {
        stem: p.stem,
        affix: stored.spell_affix(p.affix, p.is_suffix),
        log_odds: stored.log_odds(p.n, p.m, p.total, _weights)
    }), {stem: replace(_word, ' ', ''), affix: NULL, log_odds: 0}) AS _weighed
    FROM stored.own_trials JOIN candidates USING (trial)
)
SELECT $columns(fraction, size, replicate, word, stem, affix, probability)
FROM (
    SELECT *, replace(_word, ' ', '') AS word, _parse.stem, _parse.affix,
           stored.share(_parse.log_odds, list_transform(_weighed, lambda p: p.log_odds)) AS probability
    FROM (SELECT *, unnest(_weighed) AS _parse FROM weighed)
);

-- The peripheral-position test: strings split off at the edges of utterances, with the words they came from.
-- A segmenter's are stored. The affix learner's are the parses of edge words that are more likely than not.
CREATE VIEW stored.edge_words AS
SELECT trial, word, utterance_initial, utterance_final,
       list({is_suffix: is_suffix, affix: affix, n: n, m: m, total: total}) AS _parses
FROM (
    SELECT *, unnest(stored.affixed_parses(word), recursive := true)
    FROM fits.lexicons WHERE utterance_initial + utterance_final > 0
)
JOIN fits.affix_counts USING (trial, is_suffix, affix)
GROUP BY ALL;

CREATE VIEW peripheral_affixes AS
WITH weighed AS (
    SELECT *, list_transform(_parses, lambda p: stored.log_odds(p.n, p.m, p.total, _weights)) AS _log_odds
    FROM stored.own_trials JOIN stored.edge_words USING (trial)
), likely AS (
    SELECT *, _parses[list_position(_log_odds, list_max(_log_odds))] AS _best
    FROM weighed WHERE stored.share(list_max(_log_odds), list_append(_log_odds, 0)) > 0.5
), edges AS (
    SELECT $setting, fraction, size, replicate, _best.is_suffix, _best.affix, word AS source,
           CASE WHEN _best.is_suffix THEN utterance_final ELSE utterance_initial END AS utterances
    FROM likely
    UNION ALL
    SELECT $setting, fraction, size, replicate, is_suffix, affix, source, utterances
    FROM stored.grid
    JOIN (SELECT sweep, _fit_setting, trial, fraction, size, replicate FROM stored.uses WHERE NOT is_front_end)
    USING (sweep, _fit_setting)
    JOIN fits.split_edges USING (trial)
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
