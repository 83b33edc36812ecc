from lookfirst.installation import Installation
from lookfirst.lists import current_policy
from lookfirst.settings import load_settings
from mcp_server.store.entries import Entries


def test_the_console_explains_the_lists_in_force_and_compiles_none(tmp_path):
    config, source = tmp_path / "lookfirst.toml", tmp_path / "list.txt"
    config.write_text('state_dir = "state"\nfeeds = [{name = "a", source = "list.txt", category = "ads"}]')
    source.write_text("old.example\n")
    settings = load_settings(config)
    current_policy(settings)
    source.write_text("not-yet-in-force.example\n")
    explain = Installation(lambda: settings).explain
    assert explain(Entries(), "old.example", "", "", "")["blocked"]
    assert not explain(Entries(), "not-yet-in-force.example", "", "", "")["blocked"]
