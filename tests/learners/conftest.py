import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """On such small tables, boosting's threads only wait for each other."""
    with threadpool_limits(1):
        yield
