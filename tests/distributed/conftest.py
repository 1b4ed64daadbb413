import pytest

from pydml.distributed import connection


@pytest.fixture(scope="session")
def client():
    """Two workers in this process, on loopback."""
    pytest.importorskip("distributed")
    client = connection.local_client(2, memory_limit=None, processes=False)
    yield client
    connection.close(client)
