"""Run the benchmarks one after another. docs/performance.md holds their figures."""

import argparse
import subprocess
import sys
from pathlib import Path


def arguments_of(data: Path | None) -> dict[str, list[object]]:
    """Each benchmark that can run, with its arguments."""
    always: dict[str, list[object]] = {
        "command_speed": [],
        "search_speed": [],
        "peer_speed": [data] if data else [],
        "accuracy": ["--data", data] if data else [],
        "event_chance": [],
        "kinds_speed": [],
        "kinds_chance": [],
        "unusual_chance": [],
        "query_speed": [],
        "detection_speed": [],
        "motifs_speed": ["--peer", sys.executable],
        "memory_limits": [],
        "batch_speed": [],
        "table_speed": [],
        "format_speed": [],
        "sound_speed": [],
        "video_speed": [],
        "report_speed": [],
    }
    if data is None:
        return always
    return always | {
        "kinds_accuracy": [data / "kinds"],
        "kinds_steadiness": [data / "kinds"],
        "teach_accuracy": [data / "kinds"],
        "published_speed": [data],
        "tracking_speed": [data / "real"],
        "detection_accuracy": [
            data / "gestures-labels.csv",
            *sorted(data.glob("gestures/*.csv")),
            "--fps=32",
        ],
        "synchrony_speed": [data / "real" / "mea", data / "mocap86"],
        "synchrony_accuracy": [data / "dyads"],
        "sd_growth": [data / "real" / "mea"],
        "synchrony_chance": [data / "real" / "mea"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--data", type=Path, help="the public recordings: see benchmarks/SETS.md")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="run just these")
    options = parser.parse_args()
    benchmarks, failed = arguments_of(options.data), []
    if unknown := set(options.only or ()) - set(benchmarks):
        parser.error(f"--only: {min(unknown)} is unknown or needs --data")
    for name in options.only or benchmarks:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{name}", *map(str, benchmarks[name])]
        if subprocess.run(command).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
