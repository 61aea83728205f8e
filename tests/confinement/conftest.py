import os

import pytest

from confinement.sites import USERS, site_of


@pytest.fixture(params=USERS)
def anyones(request):
    with site_of(USERS[request.param]) as site:
        yield site


@pytest.fixture
def site():
    with site_of(os.geteuid()) as site:
        yield site
