"""Run by its path. The arguments are the run's folder, the driver, the real program and its arguments."""

import os
import sys
from importlib import import_module

sys.path.append(os.path.abspath(os.path.join(__file__, "../../../..")))

if __name__ == "__main__":
    from raebyesd.checks.drivers.session import stand_in

    folder, name, *argv = sys.argv[1:]
    driver = import_module(f"raebyesd.checks.drivers.{name}")
    sys.exit(stand_in(folder, argv, driver.is_test, driver.drive))
