import pytest


@pytest.fixture
def late(product):
    return product.build("tests/hosts/late.c", "-ldl")


@pytest.fixture(scope="session")
def file_server(product):
    """The words that put a rank's command on the file server of file_server.c."""
    library = product.build("tests/hosts/file_server.c", "-shared", "-fPIC", "-ldl")
    return ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{library}" exec "$@"', "sh"]
