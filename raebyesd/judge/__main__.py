"""`python -m raebyesd.judge FOLDER`: a worker, as `raebyes.grading` starts it. It keeps its files there."""

import sys
from pathlib import Path

from raebyesd.judge.worker import serve

serve(Path(sys.argv[1]).resolve())
