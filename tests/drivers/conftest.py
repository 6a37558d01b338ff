from tests.drivers.project import project  # noqa: F401
