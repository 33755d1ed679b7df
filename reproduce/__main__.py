"""Run the papers' experiments, and write their tables and plots."""

import argparse
import importlib
import logging
import sys
from pathlib import Path

from cedtool.core.errors import CedtoolError

EXPERIMENTS = ("ced", "sd", "ed", "motifs")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m reproduce", description=__doc__)
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the public recordings (see benchmarks/SETS.md); default: sample_data/",
    )
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="gets the results")
    parser.add_argument(
        "--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS, help="run just these"
    )
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"--data: {options.data} is not a folder")
    try:
        options.out.mkdir(parents=True, exist_ok=True)
        for name in options.only:
            importlib.import_module(f"reproduce.{name}").run(options.data, options.out)
    except (CedtoolError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    logging.getLogger("cedtool").setLevel(logging.ERROR)
    main()
