"""Seeded tables whose cells are written as people write them, with the value that each cell stands for."""

import csv
import datetime as dt
import math
import random
import unicodedata
from dataclasses import dataclass

N_ROWS = 120
WORDS = ["gold", "free plan", "Basic", "O'Neil", "café", "한글", "Ärger", "x_1"]


def accounting(number, negative):
    return negative.format(f"{-number:,.2f}") if number < 0 else f"{number:,.2f}"


def european(text):
    return text.translate(str.maketrans(",.", ".,"))


def word_at(level):
    return WORDS[level % 8]


def day(level):
    return dt.datetime(1998, 11, 27) + dt.timedelta(days=47 * level)


def moment(level):
    return dt.datetime(2024, 1, 31) + dt.timedelta(hours=5 * level, minutes=7)


def amount(level):
    return level * 411.25 - 1500.5


def shouted(word, rng):
    return rng.choice([word, word, word.upper(), word.replace(" ", "   "), word + "." * word[-1].isalpha()])


# For each style: the value at a level from 0 to 15, and a way to write it.
STYLES = {
    "words": (word_at, lambda word, _: word),
    "loose accents": (word_at, lambda word, rng: unicodedata.normalize(rng.choice(["NFC", "NFD"]), word)),
    "hard spaces": (word_at, lambda word, rng: rng.choice(["", "\u200b", "\t"]) + word.replace(" ", "\xa0")),
    "any case": (word_at, shouted),
    "codes": (lambda level: f"{level * 20:03}", lambda code, _: code),
    "flags": (lambda level: level % 2 == 0, lambda flag, rng: rng.choice([str(flag), str(flag).lower()])),
    "counts": (lambda level: level * 3, lambda count, _: str(count)),
    "fractions": (lambda level: level / 10, lambda number, _: str(number)),
    "infinities": (lambda level: {0: -math.inf, 15: math.inf}.get(level, level / 4), lambda number, _: str(number)),
    "money": (amount, lambda number, _: accounting(number, "({})").replace("(", "($")),
    "late signs": (amount, lambda number, _: accounting(number, "{}-")),
    "percentages": (lambda level: level * 7 / 100, lambda number, _: f"{number:.0%}"),
    "decimal commas": (amount, lambda number, _: european(f"{number:.2f}")),
    "european money": (amount, lambda number, _: european(accounting(number, "\N{MINUS SIGN}{}")) + "\xa0€"),
    "iso dates": (day, lambda date, _: f"{date:%Y-%m-%d}"),
    "days first": (day, lambda date, _: f"{date:%d/%m/%Y}"),
    "months first": (day, lambda date, _: f"{date.month}/{date.day}/{date:%Y}"),
    "dotted dates": (day, lambda date, _: f"{date:%d.%m.%Y}"),
    "named months": (day, lambda date, rng: date.strftime(rng.choice(["%d %b %y", "%a, %B %dth, %Y", "%Y/%m/%d"]))),
    "zones": (moment, lambda at, rng: (at + dt.timedelta(hours=5)).strftime(rng.choice(["%F %T+0500", "%FT%R+05"]))),
    "iso zones": (moment, lambda time, _: (time - dt.timedelta(hours=3)).strftime("%FT%T-03:00")),
    "half days": (moment, lambda time, _: time.strftime("%d %b %Y %I:%M %p")),
    "clocks": (lambda level: dt.time(level * 3 // 2, 30), lambda time, _: time.strftime("%I:%M %p").lstrip("0")),
}  # fmt: skip
NUMBERS = ["counts", "fractions", "infinities", "money", "late signs", "percentages"]
EUROPEAN = ["decimal commas", "european money"]


@dataclass
class Messy:
    #: For each column, its cells as they are written, and what they stand for.
    texts: dict
    values: dict
    labels: list
    delimiter: str
    options: dict

    def write(self, path):
        with open(path, "w", encoding="utf-8", newline="") as file:
            rows = zip(*self.texts.values(), self.labels, strict=True)
            csv.writer(file, delimiter=self.delimiter).writerows([[*self.texts, "y"], *rows])
        return path


def messy_table(seed):
    """Three columns, of which the first takes each style in turn. The label depends on them all."""
    rng, first = random.Random(seed), list(STYLES)[seed % len(STYLES)]
    # A file has one decimal mark.
    others = [style for style in STYLES if style not in [first, *(NUMBERS if first in EUROPEAN else EUROPEAN)]]
    options = {"case": "fold"}
    markers = ["?", "", "NA", "null"]
    if rng.random() < 0.3:
        markers = options["missing_values"] = ["-999", "-"]
    texts, values, scores = {}, {}, [0] * N_ROWS
    for style in [first, *rng.sample(others, 2)]:
        (value_at, written), padding = STYLES[style], rng.choice(["{}", "{}", " {}", "{:<12}"])
        own_markers = rng.sample(markers, rng.randrange(3))
        levels = [None if own_markers and rng.random() < 0.15 else row % 16 for row in range(N_ROWS)]
        rng.shuffle(levels)
        values[style] = [None if level is None else value_at(level) for level in levels]
        cells = (rng.choice(own_markers) if value is None else written(value, rng) for value in values[style])
        texts[style] = list(map(padding.format, cells))
        scores = [
            score + (1 if level is None else level % 8 // 3 + level % 2)
            for score, level in zip(scores, levels, strict=True)
        ]
    return Messy(texts, values, [f"c{score // 2}" for score in scores], ";" if first in EUROPEAN else ",", options)
