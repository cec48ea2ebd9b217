"""Prints a filter's matches, and after a restart goes on from where it stopped.

SKYSIEVE_TOKEN=... python3 subscriber.py OWNER/NAME place.txt
"""

import json
import os
import sys
from pathlib import Path
from urllib.request import Request, urlopen


def main(name: str, place: Path) -> None:
    server = os.environ.get("SKYSIEVE_URL", "http://127.0.0.1:8080")
    after = place.read_text() if place.exists() else "0"
    request = Request(
        f"{server}/api/filters/{name}/results?after={after}",
        headers={"Authorization": "Bearer " + os.environ["SKYSIEVE_TOKEN"]},
    )
    with urlopen(request) as feed:
        print("listening", file=sys.stderr)
        for line in filter(bytes.strip, feed):
            event = json.loads(line)
            if "error" in event:
                sys.exit(event["error"])
            print(json.dumps(event["row"]), flush=True)
            place.write_text(str(event["sequence"]))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
