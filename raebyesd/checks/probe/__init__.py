"""What runs inside the project's own interpreter, where it is imported as `_raebyes_probe`.

It needs Python 3.8 and the standard library, and nothing of RAEBYES. Every Python process of a run
loads `startup`, so that module and what it imports must cost next to nothing.
"""

# The variable that lets a session report. A session takes it out of the environment while it lasts,
# so the sessions that a project's tests start themselves stay silent.
ARMED = "RAEBYES_PROBE"

# The variable that names a folder with a plan, for a run that is to show what the changed source does.
WATCH = "RAEBYES_WATCH"
PLAN, RECORD = "plan.json", "record"
# The built-in name under which watched code finds the watcher.
WATCHER = "__raebyes__"

# Files in the run's own folder.
ROOTS, SELECTION, REPORT = "roots", "selection.json", "report"

# A record of the report is one line of fields.
SEPARATOR, NEWLINE = "\0", "\x1e"
