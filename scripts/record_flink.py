#!/usr/bin/env python3
"""Record Apache Flink's answers to the cases in testdata/flink.

It needs Java 17 and a Python that has apache-flink, and takes a few minutes:

    micromamba create -n flink apache-flink=2.3.0
    micromamba run -n flink python scripts/record_flink.py [WORDS ...]
    micromamba run -n flink python scripts/record_flink.py --expressions

It writes each topic's records from a fixed seed, then runs the cases of
cases.txt (given WORDS, those with any of them in their name) and rewrites their
answers. To add a case, write its "== name" line, its SQL and a "--" line. A
case that Flink refuses keeps its old answer, and the exit status is 1.

With --expressions it answers the lines of expressions.txt that have no answer.

Flink runs in streaming mode, with parallelism 1, in UTC, and reads files where
sources.sql says Kafka. No record is late, so no answer depends on when Flink
happens to emit a watermark.
"""

import argparse
import importlib
import json
import os
import random
import re
import sys
import time
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from importlib.metadata import version
from pathlib import Path
from typing import Any

Record = dict[str, Any]

DATA = Path(__file__).resolve().parent.parent / "testdata" / "flink"
SEED = 1987
START = datetime(2025, 3, 1, 3, 0, tzinfo=UTC)
SPAN_MS = 300_000
MAX_DELAY_MS = 9_000  # Less than the watermark delay in sources.sql.

HEADER = """\
# Streaming SQL over the tables of sources.sql, with the answers of Apache Flink {}.
# A case is "== name", its statements, "--", and the rows of the last statement
# that remain once its changelog is applied: one JSON object a line, sorted.
# Edit only the SQL; scripts/record_flink.py writes everything else.
"""

EXPRESSIONS_HEADER = """\
# Expressions over the row of sample.sql, with the answers of Apache Flink {}.
# After "-->" comes the value as JSON, or ERROR if Flink refuses it or fails.
# A heading that ends with ", in ZONE" sets the session's time zone.
# An indented line gives our answer where it differs, and after "--" the reason.
# scripts/record_flink.py writes Flink's answers. Edit only the rest.
"""
ARROW = "  -->  "

# Sightings at chosen times: milliseconds, delay, object, field, magnitude. No
# object is seen twice at one time, so its sightings have a single order.
PLACED_SIGHTINGS: list[tuple[int, int, str | None, int | None, float | None]] = [
    # Gaps of exactly 20 s, of 1 ms more and of 1 ms less. The first and the
    # last magnitudes of this object are NULL.
    (0, 3_000, "ZTF25edge", 1, None),
    (20_000, 0, "ZTF25edge", 1, 18.5),
    (40_001, 0, "ZTF25edge", 1, 18.25),
    (60_000, 0, "ZTF25edge", 1, None),
    # The third to arrive joins the sessions of the other two.
    (120_000, 0, "ZTF25edge", 2, 17.5),
    (145_000, 0, "ZTF25edge", 2, None),
    (138_000, 8_500, "ZTF25edge", 2, 17.75),
    # The last instant of a window, which arrives after the next has opened.
    (59_999, 8_000, "ZTF25aaa", 1, 19.0),
    # Equal times in one field.
    (60_000, 2_000, "ZTF25bbb", 1, 20.0),
    (180_000, 0, "ZTF25aaa", 3, 19.5),
    (180_000, 5_000, "ZTF25ccc", 3, 17.25),
    # NULL keys, and an object with no magnitude at all.
    (90_000, 0, None, None, 20.5),
    (100_000, 0, None, 2, 18.0),
    (105_500, 0, "ZTF25ddd", None, 19.25),
    (240_000, 0, "ZTF25dark", 3, None),
    # An object whose last sighting arrives before its first.
    (270_000, 8_000, "ZTF25swap", 2, 18.75),
    (274_000, 0, "ZTF25swap", 3, 19.75),
]

# Triggers placed on and beside the bounds of joins to the sightings
# above: milliseconds, field.
PLACED_TRIGGERS: list[tuple[int, int | None]] = [
    (10_000, 1),
    (20_000, 1),
    (30_000, 1),
    (50_000, 1),
    (60_000, 1),
    (90_000, None),
    (120_001, 2),
    (180_000, 3),
    (180_000, 3),
]


@dataclass
class Case:
    name: str
    sql: str
    answer: list[str]


def timestamp(value: datetime) -> str:
    return value.strftime("%Y-%m-%d %H:%M:%S.%f")[:-3]


def at(ms: int) -> str:
    return timestamp(START + timedelta(milliseconds=ms))


def by_arrival(rows: list[tuple[int, Record]], first_id: int) -> list[Record]:
    ordered = sorted(rows, key=lambda row: row[0])
    return [{"id": n, **row} for n, (_, row) in enumerate(ordered, first_id)]


def sightings(rng: random.Random) -> list[Record]:
    """Make numbers that are binary fractions, whose sums are exact in any order."""
    drafts = [(*placed, "g") for placed in PLACED_SIGHTINGS]
    free = sorted(set(range(0, SPAN_MS, 250)) - {draft[0] for draft in drafts})
    for ms in rng.sample(free, 60 - len(drafts)):
        name = "ZTF25" + 3 * rng.choice("abcde")
        mag = None if rng.random() < 0.12 else rng.randrange(136, 168) / 8
        delay = rng.randrange(MAX_DELAY_MS)
        drafts.append((ms, delay, name, rng.randint(1, 3), mag, rng.choice("grri")))
    rows = []
    for n, (ms, delay, obj, field, mag, band) in enumerate(drafts):
        ra, dec = rng.randrange(360 * 4) / 4, rng.randrange(-120, 240) / 4
        row = {
            "object": obj,
            "field": field,
            "band": band,
            "mag": mag,
            "counts": rng.randint(-40, 60),
            "pos": None if n % 19 == 5 else {"ra": ra, "dec": dec},
            "ts": at(ms),
        }
        rows.append((ms + delay, row))
    return by_arrival(rows, 1)


def triggers(rng: random.Random) -> list[Record]:
    drafts = [(*placed, "gw") for placed in PLACED_TRIGGERS]
    for ms in rng.sample(range(0, SPAN_MS, 500), 40 - len(drafts)):
        kind = rng.choice(["gw", "grb", "neutrino"])
        drafts.append((ms, rng.randint(1, 4), kind))
    rows = [
        (ms + rng.randrange(MAX_DELAY_MS), {"field": field, "kind": kind, "ts": at(ms)})
        for ms, field, kind in drafts
    ]
    return by_arrival(rows, 101)


def write_topics() -> None:
    for make in (sightings, triggers):
        lines = [json.dumps(row) + "\n" for row in make(random.Random(SEED))]
        (DATA / f"{make.__name__}.jsonl").write_text("".join(lines))


def read_cases() -> list[Case]:
    cases = []
    for block in re.split(r"(?m)^== ", (DATA / "cases.txt").read_text())[1:]:
        name, *lines = block.strip().splitlines()
        if "--" not in lines:
            sys.exit(f'{name}: no "--" line after the SQL')
        rule = lines.index("--")
        cases.append(Case(name, "\n".join(lines[:rule]), lines[rule + 1 :]))
    return cases


def write_cases(cases: list[Case]) -> None:
    lines = HEADER.format(version("apache-flink")).splitlines()
    for case in cases:
        lines += ["", f"== {case.name}", case.sql, "--", *case.answer]
    (DATA / "cases.txt").write_text("\n".join(lines) + "\n")


def file_sources(name: str) -> str:
    return re.sub(
        r"'connector' = 'kafka', 'topic' = '(\w+)'",
        lambda m: f"'connector' = 'filesystem', 'path' = '{DATA / m[1]}.jsonl'",
        (DATA / name).read_text(),
    )


def statements(sql: str) -> list[str]:
    """Split at the semicolons that end a line."""
    return [part for part in re.split(r"(?m);$", sql) if part.strip()]


def session(sources: str, zone: str = "UTC") -> Any:
    """Make a new catalogue, which has the tables that a file declares."""
    # Imported by name so that the script type-checks where Flink is not installed.
    flink = importlib.import_module("pyflink.table")
    env = flink.TableEnvironment.create(flink.EnvironmentSettings.in_streaming_mode())
    env.get_config().set("parallelism.default", "1")
    env.get_config().set("table.local-time-zone", zone)
    for step in statements(file_sources(sources)):
        env.execute_sql(step)
    return env


def refusals() -> tuple[type[Exception], ...]:
    py4j = importlib.import_module("py4j.protocol")
    flink = importlib.import_module("pyflink.util.exceptions")
    return py4j.Py4JError, flink.JavaException, ValueError


def complain(name: str, error: Exception) -> None:
    lines = [line for line in str(error).splitlines() if line[:1] != "\t"]
    print(f"FAILED {name}:", *lines[:6], sep="\n  ", file=sys.stderr)


def answer(sql: str) -> list[str]:
    """Run the statements in a new catalogue, and apply the last one's changelog."""
    env = session("sources.sql")
    *steps, query = statements(sql)
    for step in steps:
        env.execute_sql(step)
    result = env.execute_sql(query)
    names = result.get_resolved_schema().get_column_names()
    rows: Counter[str] = Counter()
    with result.collect() as changes:
        for change in changes:
            row = dict(zip(names, change, strict=True))
            line = json.dumps(row, default=timestamp, allow_nan=False)
            adds = change.get_row_kind().name in ("INSERT", "UPDATE_AFTER")
            rows[line] += 1 if adds else -1
            if rows[line] < 0:
                raise ValueError(f"retraction of a row that is not there: {line}")
    return sorted(rows.elements())


def as_json(env: Any, expression: str) -> str:
    """Wrap an expression so that it gives JSON. JSON_STRING takes no DATE or TIME."""
    schema = env.sql_query(f"SELECT {expression} FROM sample").get_resolved_schema()
    if re.search(r"` (DATE|TIME)\b", str(schema)):
        expression = f"CAST({expression} AS STRING)"
    return f"JSON_STRING({expression})"


def evaluate(env: Any, expressions: list[str]) -> list[str]:
    """Run the expressions as one job. If it fails, halve them to find the cause."""
    try:
        items = ", ".join(as_json(env, expression) for expression in expressions)
        with env.execute_sql(f"SELECT {items} FROM sample").collect() as rows:
            (row,) = rows
            return [respell(value) for value in row]
    except refusals() as error:
        if len(expressions) == 1:
            complain(expressions[0], error)
            return ["ERROR"]
    half = len(expressions) // 2
    return evaluate(env, expressions[:half]) + evaluate(env, expressions[half:])


def respell(value: str | None) -> str:
    """Write a timestamp as a result of ours has it."""
    if value is None:
        return "null"
    if re.fullmatch(r'"\d{4}-\d\d-\d\dT[\d:.]+Z?"', value):
        return json.dumps(timestamp(datetime.fromisoformat(json.loads(value))))
    return value


def record_expressions() -> None:
    path = DATA / "expressions.txt"
    text = EXPRESSIONS_HEADER.format(version("apache-flink"))
    for section in path.read_text().split("\n== ")[1:]:
        title, *lines = section.strip().splitlines()
        new = [line for line in lines if ARROW not in line and line[:1] != " "]
        answers = {}
        if new:
            env = session("sample.sql", title.partition(", in ")[2] or "UTC")
            answers = dict(zip(new, evaluate(env, new), strict=True))
        text += f"\n== {title}\n"
        for line in lines:
            text += line + (ARROW + answers[line] if line in answers else "") + "\n"
    path.write_text(text)


def record_cases(words: list[str]) -> int:
    write_topics()
    cases = read_cases()
    status = 0
    for case in cases:
        if not any(word in case.name for word in words):
            continue
        try:
            case.answer = answer(case.sql)
        except refusals() as error:
            complain(case.name, error)
            status = 1
        else:
            print(f"{len(case.answer):4} rows  {case.name}", file=sys.stderr)
    write_cases(cases)
    return status


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="WORDS")
    parser.add_argument("--expressions", action="store_true")
    args = parser.parse_args()
    # Timestamps pass through the local zone on their way from Java to Python.
    os.environ["TZ"] = "UTC"
    time.tzset()
    if args.expressions:
        record_expressions()
        return 0
    return record_cases(args.words or [""])


if __name__ == "__main__":
    sys.exit(main())
