"""A manager who imports files."""

import json

from streams.database import imports
from streams.engine import importing
from streams.engine.preview import preview
from streams.engine.undo import undo
from streams.events.schema import WeighIn
from streams.files.options import ReadOptions
from tests.support import Program, at, on
from weighpoint.web.changes import Changes


class Desk(Program):
    def __init__(self, place, folder, day=30, **settings):
        super().__init__(place, **settings)
        self.now, self.file = at(day), folder / "f"

    def read(self, *contents, **options):
        paths = [self.file.with_suffix(f".{n}") for n in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        rules = self.people.config.rules
        return importing.read_files(paths, ReadOptions(**options), rules, self.now, db=self.db)

    def look(self, *contents, **options):
        return preview(self.read(*contents, **options), self.people, self.people.config.rules)

    def load(self, *contents, **options):
        """Returns the import's id. Its preview must have told the truth."""
        self.now += 1
        foretold = self.look(*contents, **options).outcomes
        assert importing.apply(self.read(*contents, **options), self.engine, "test") == foretold
        return imports.listed(self.db)[0].id

    def undo(self, id):
        return undo(self.engine, id, "test")

    def edit(self, change, who="1"):
        self.now += 1
        maker = Changes(self.person(who), self.people.config.programs, self.now, str(self.now))
        self.apply(*maker.events(change))

    def standing(self, kind, who="1"):
        return [each for each in self.person(who).history.in_force() if isinstance(each, kind)]

    def weights(self, who="1"):
        return [each.weight for each in self.standing(WeighIn, who)]


def table(*weights, who="1", unit="kg"):
    rows = (f"{who},{on(day)},{weight}" for day, weight in enumerate(weights))
    return "\n".join([f"member,date,{unit}", *rows])
