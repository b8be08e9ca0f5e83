"""Results folders with known contents, and a reader for the page."""

from html.parser import HTMLParser

import yaml
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from mlagents_dojo.cli import main

REWARD = "Environment/Cumulative Reward"


def write_events(folder, start, points, tag=REWARD):
    """`points` holds (step, seconds after the start, value)."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"events.out.tfevents.{start}.test"
    with path.open("wb") as file:
        writer = RecordWriter(file)
        writer.write(Event(wall_time=start, file_version="brain.Event:2").SerializeToString())
        for step, seconds, value in points:
            summary = Summary(value=[Summary.Value(tag=tag, simple_value=value)])
            writer.write(Event(wall_time=start + seconds, step=step, summary=summary).SerializeToString())
    return path


def write_run(folder, behavior="Walker", trainer="ppo", **hyperparameters):
    write_events(folder / behavior, 1000, [(100, 2, 0.5), (200, 4, 2.0), (300, 6, 1.5)])
    settings = {"behaviors": {behavior: {"trainer_type": trainer, "hyperparameters": hyperparameters}}}
    (folder / "configuration.yaml").write_text(yaml.dump(settings))
    return folder


class Page(HTMLParser):
    def __init__(self, path, *arguments, command="report"):
        super().__init__()
        assert main([command, "-o", str(path), *map(str, arguments)]) == 0
        self.tags, self.addresses, self.texts, self.rows = set(), [], [], []
        self._in_row = False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "tr":
            self._in_row = True
            self.rows.append([])

    def handle_endtag(self, tag):
        self._in_row &= tag != "tr"

    def handle_data(self, text):
        if text.strip():
            (self.rows[-1] if self._in_row else self.texts).append(text)
