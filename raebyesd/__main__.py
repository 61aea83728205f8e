"""`python -m raebyesd ROOT [--hydrophobic | --lenient] [--cortex-4b] [--stay]`. `raebyes.launch` starts it.

With `ROOT --copy-of WORKSPACE PID`, it makes ROOT as a stage for the agent with that process id.
"""

import gc
import sqlite3
import sys
from pathlib import Path

from raebyes.link import RaebyesError

# Imports and trees make many objects and little garbage.
gc.set_threshold(50_000)
from raebyesd.server import serve  # noqa: E402
from raebyesd.workspace import store  # noqa: E402

gc.freeze()
root, *flags = sys.argv[1:]
try:
    if flags[:1] == ["--copy-of"]:
        from raebyesd.stage.layout import serve_copy

        sys.exit(serve_copy(Path(root), Path(flags[1]), int(flags[2])))
    given = set(flags) - {"--stay"}
    hydrophobic, cortex = (mode in given if given else None for mode in ("--hydrophobic", "--cortex-4b"))
    sys.exit(serve(Path(root), hydrophobic, cortex, stay="--stay" in flags))
except RaebyesError as error:
    sys.exit(str(error))
except sqlite3.DatabaseError as error:
    sys.exit(f"The store in {store.locate(Path(root))[0]} cannot be used: {error}.")
