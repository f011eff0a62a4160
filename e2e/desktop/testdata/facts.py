"""Keeps what really reached a program in a JSON file. Its arguments are: TITLE FILE [TARGET]."""

import json
import os
import sys

title, record = sys.argv[1:3]
facts: dict[str, str] = {}


def note(name: str, value: object) -> None:
    facts[name] = str(value)
    with open(record + ".new", "w", encoding="utf-8") as file:
        json.dump(facts, file)
    os.replace(record + ".new", record)


def add(name: str, value: object) -> None:
    note(name, f"{facts.get(name, '')} {value}".lstrip())
