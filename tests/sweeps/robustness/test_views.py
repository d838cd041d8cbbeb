import pytest

from sweeps.robustness.schemas import SCHEMAS
from sweeps.robustness.views import possible_tables


@pytest.mark.parametrize(
    ("query", "tables"),
    [
        ("FROM orders WHERE sweep = 'minimal-pairs'", set()),
        ("SELECT 'ɪŋ luck', 'it''s pairs' FROM orders WHERE sweep = 'census' -- margins", set()),
        ("SELECT 'æææææ' FROM main.Pairs JOIN \"luck\" USING (sweep) /* census */", {"pairs", "luck"}),
        ("PIVOT census ON verdict", {"census"}),
        ("FROM 'pairs', query_table('luck'), query('FROM census')", {"pairs", "luck", "census"}),
        ("FROM 'pairs'", {"pairs"}),
        ("", set()),
    ],
)
def test_only_the_name_of_a_view_sets_it_off(query, tables):
    assert possible_tables(query) & SCHEMAS.keys() == tables
