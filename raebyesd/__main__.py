"""`python -m raebyesd ROOT [--hydrophobic | --lenient]`, which is how `raebyes.launch` starts the daemon."""

import sys
from pathlib import Path

from raebyes.link import RaebyesError
from raebyesd.server import serve

root, *flags = sys.argv[1:]
try:
    sys.exit(serve(Path(root), "--hydrophobic" in flags if flags else None))
except RaebyesError as error:
    sys.exit(str(error))
