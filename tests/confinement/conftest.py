from tests.drivers.project import attach, project  # noqa: F401
