"""Sound files of every format, and seeded ways to spoil them.

TABQ_FUZZ_ROUNDS makes the tests that use these go on for so many times as long.
"""

import gzip
import io
import json
import os
import zipfile

import numpy as np
import openpyxl
import pandas as pd

ROUNDS = int(os.environ.get("TABQ_FUZZ_ROUNDS", "1"))
ODD_TEXTS = [
    *["", " ", "0", "-1", "1e999", "nan", "inf", "1/0", "1,5", "9" * 30, "9" * 5000, "²", "٣"],
    *['"', ",", ";", "\t", "\n", "\r", "(", "[", "{", "]", "#", "%", "\\", "../..", "\0", "\ufeff"],
    *["\x1b[2J", "\x9b1m", "\u202e", "null", "true", "2025-13-45", "1:99", "a" * 3000, "💥"],
]
TABLE = pd.DataFrame(
    {
        "state": ["low", "low", "high", "high"],
        "action": ["wait", "go", "wait", "go"],
        "next_state": ["low", "high", "high", "low"],
        "probability": [1.0, 1.0, 1.0, 1.0],
        "reward": [0.5, -1.0, 2.0, 0.0],
    }
)
LOG = pd.DataFrame(
    {
        "episode": [1, 1, 2, 2, 3, 3],
        "date": ["01/02/2025 10:00", "13/02/2025 11:30"] * 3,
        "state": [[0, 1], [1, 1]] * 3,
        "action": ["a", "b", "b", "a", "a", "a"],
        "reward": [1, 2, 0, 3, 1, 5],
        "done": [False, True] * 3,
    }
)
Q_TABLE = pd.DataFrame(np.arange(8.0).reshape(2, 4), columns=["UP", "DOWN", "RIGHT", "LEFT"])
EXPORT = """state,action,next_state,probability,reward,done,goal
a,go,b,1.0,1.0,True,True
# tabq world
# max_steps,1000
# horizon,0
# limit_is_given,False
# has_goals,True
# estimated,False
# suggested,{}
# start,a,1.0
# action,go
# state,a
# state,b
"""


def _npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def _xlsx(frame):
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in [frame.columns.tolist(), *frame.to_numpy().tolist()]:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


WORLD_FILES = {
    "table": TABLE.to_csv(index=False).encode(),
    "table with semicolons": TABLE.to_csv(sep=";", decimal=",").encode(),
    "log": LOG.to_csv(index=False).encode(),
    "export": EXPORT.encode(),
    "gzip": gzip.compress(TABLE.to_csv(index=False).encode(), mtime=0),
    "xlsx": _xlsx(TABLE),
    "parquet": TABLE.to_parquet(compression=None),
    "parquet log": LOG.to_parquet(compression=None),
    "map": b"S.#.\n.H..\nCC.G\n",
    "delimited map": b"S,0,0\n1,1,0\nG,0,0\n",
    "thin walls": b"+---+---+\n| S     |\n+---+   +\n| G     |\n+---+---+\n",
    "json map": b'[["S", 0, 0], [1, 1, 0], ["G", 0, 0]]',
    "npy map": _npy(np.array([list("S.#"), list("..G")])),
}
Q_FILES = {  # for the map "SG"
    "csv": Q_TABLE.to_csv().encode(),
    "bare numbers": Q_TABLE.to_csv(index=False, header=False).encode(),
    "a row for each value": b"state,action,q\n0,UP,1\n0,RIGHT,2\n0,DOWN,0\n0,LEFT,0\n",
    "policy": b'state,policy\n"(0,0)",RIGHT\n',
    "json by column": Q_TABLE.to_json().encode(),
    "json split": Q_TABLE.to_json(orient="split").encode(),
    "json of tabq": json.dumps(
        {
            "states": ["(0,0)", "(0,1)"],
            "actions": list(Q_TABLE),
            "values": Q_TABLE.to_numpy().tolist(),
        }
    ).encode(),
    "npy": _npy(Q_TABLE.to_numpy()),
    "xlsx": _xlsx(Q_TABLE),
    "parquet": Q_TABLE.to_parquet(compression=None),
}


def spoiled(content, random):
    """The file with a few changes. In an archive, those are mostly to what it holds."""
    if content.startswith(b"PK") and random.random() < 0.8:
        return _with_a_member_spoiled(content, random)
    if content.startswith(b"\x1f\x8b") and random.random() < 0.5:
        return gzip.compress(spoiled(gzip.decompress(content), random))
    for _ in range(random.randint(1, 3)):
        begin = random.randrange(len(content) + 1)
        end = begin + random.choice([0, 1, 1, 2, 8, 40])
        part = content[begin:end]
        changes = b"", part * 2, random.randbytes(len(part)), random.choice(ODD_TEXTS).encode()
        content = content[:begin] + random.choice(changes) + content[end:]
    return content


def _with_a_member_spoiled(content, random):
    changed = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(changed, "w") as new:
        chosen = random.choice([name for name in old.namelist() if name.startswith("xl/")])
        for name in old.namelist():
            member = old.read(name)
            new.writestr(name, spoiled(member, random) if name == chosen else member)
    return changed.getvalue()
