"""Small labelled corpora for the tests of extraction."""

import random
import shutil
from functools import cache
from pathlib import Path

import pytest

import regrain
from regrain.storage.labels.inline_tags import parse_tagged_records

DOCUMENTS_DIRECTORY = Path(__file__).parents[2] / "examples" / "documents"


def parse_tagged(*texts):
    return [record for text in texts for record in parse_tagged_records(text, "test", lines=False)]


def get_slot_values(spans):
    return [(span.slot, span.text) for span in spans]


def generate_talks(count, seed=0, noise=0.0):
    """Generate talk announcements. `noise` is the fraction of rooms left unlabelled."""
    rng = random.Random(seed)

    def generate_name():
        return "".join(rng.choice("bdklmnrst") + rng.choice("aeiou") for _ in "123").title()

    def generate_talk():
        speaker = f"<speaker>{generate_name()} {generate_name()}</speaker>"
        hour = f"<hour>{rng.randint(8, 18)}:{rng.choice(['00', '15', '30'])}</hour>"
        room = f"Room {rng.randint(1, 400)}"
        room = room if rng.random() < noise else f"<room>{room}</room>"
        host = f"{generate_name()} {generate_name()}"
        return rng.choice(
            [
                f"Speaker: {speaker}\nTime: {hour}\nPlace: {room}\nHost: {host}",
                f"A talk by {speaker} starts at {hour} in {room}. Coffee is served.",
            ]
        )

    return parse_tagged(*(generate_talk() for _ in range(count)))


@cache
def train_talk_extractor():
    return regrain.train(generate_talks(12))


@cache
def train_example_extractor(name):
    return regrain.train(DOCUMENTS_DIRECTORY / name)


@pytest.fixture(autouse=True)
def documents_directory(tmp_path, monkeypatch):
    shutil.copytree(DOCUMENTS_DIRECTORY, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
