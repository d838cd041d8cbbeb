import shlex

from tests.examples import command, run, small_spec


def test_a_hint_can_be_pasted(tmp_path):
    store = tmp_path / "my store"
    run(small_spec({"fractions": ["1/512"], "replicates": 1}), store)
    (store / "manifest.json").write_text("damaged")
    hint = command("check", "--store", store).out.partition("run: sweeps ")[2]
    assert command(*shlex.split(hint)).status == 0
    assert command("check", "--store", store).status == 0
