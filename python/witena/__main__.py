"""The `witena` command."""

import sys

from witena._native import run_command


def main() -> None:
    sys.exit(run_command(["witena", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
