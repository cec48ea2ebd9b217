"""Runs SQL scripts in one Flink process, for the Go command in this folder.

The argument is a JSON object of Flink's settings. Each line of input is a JSON array of statements, of which the last is an INSERT.
When that has ended, the line "done" is printed. Rows that Flink prints come before it, on the same output.
"""

import json
import sys

from pyflink.common import Configuration  # type: ignore[import-not-found]
from pyflink.table import EnvironmentSettings, TableEnvironment  # type: ignore[import-not-found]


def run(statements: list[str], settings: dict[str, str]) -> None:
    configuration = Configuration()
    for key, value in settings.items():
        configuration.set_string(key, value)
    environment = TableEnvironment.create(
        EnvironmentSettings.new_instance()
        .in_streaming_mode()
        .with_configuration(configuration)
        .build()
    )
    for statement in statements:
        environment.execute_sql(statement).wait()


if __name__ == "__main__":
    for line in sys.stdin:
        run(json.loads(line), json.loads(sys.argv[1]))
        print("done", flush=True)
