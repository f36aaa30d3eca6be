"""Kill a busy server and a client's workers, and compare every run with one left in peace."""

import argparse
import sys
import tempfile
from pathlib import Path

# In place of this folder, whose simulators.py would hide the tests' package of that name.
sys.path.pop(0)
sys.path.append(str(Path(__file__).parent.parent / "tests"))
from operations.ordeal import ordeal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--database", help="an empty one; by default a temporary SQLite file")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        toll = ordeal(options.database or folder / "tabq.db", folder, options.kills, options.seed)
    for label, figure in {"kills": options.kills, **toll._asdict()}.items():
        print(f"{label:14}{figure:8,}")
    sys.exit(bool(toll.missing or toll.doubled or toll.different))


if __name__ == "__main__":
    main()
