from feeds.policy import Policy
from lookfirst.checks import check_settings
from lookfirst.settings import load_settings
from tests.feeds.lists import run_json


class Imported:
    """Runs `lookfirst import` and loads what it wrote. No list is downloaded."""

    def __init__(self, path, directory, capsys):
        self.output = directory / "lookfirst.toml"
        status, (result,) = run_json(capsys, "import", path, "--output", self.output)
        assert status == 0
        self.left_behind = [note.partition(": ")[0] for note in result["not_carried_over"]]
        self.notes = str([result["not_carried_over"], result["differences"]])
        self.settings = settings = load_settings(self.output)
        self.forward = {rule.zone: rule.servers for rule in settings.forward}
        self.policy = Policy.open(directory / "state", settings.feeds, settings.filter, settings.groups)
        check_settings(settings)
