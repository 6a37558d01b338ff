"""Settings for the whole suite. The plug-in collects system_under_test/invariants.toml, one test for each case."""

from hypothesis import settings

pytest_plugins = ["pytester"]

settings.register_profile("repeatable", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("repeatable")
