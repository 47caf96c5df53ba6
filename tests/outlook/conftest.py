from tests.data_prep.conftest import server  # noqa: F401 (a fixture)
