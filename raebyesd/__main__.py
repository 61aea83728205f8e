"""`python -m raebyesd ROOT [--hydrophobic | --lenient] [--cortex-4b]`, as `raebyes.launch` starts it."""

import sys
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.server import serve

root, *flags = sys.argv[1:]
try:
    sys.exit(
        serve(Path(root), *(mode in flags if flags else None for mode in ("--hydrophobic", "--cortex-4b")))
    )
except RaebyesError as error:
    sys.exit(str(error))
