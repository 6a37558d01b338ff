"""Settings for the whole suite. The plug-in collects system_under_test/invariants.toml, one test for each case."""

import os

from hypothesis import settings

# The configs among the tests are their fixtures.
collect_ignore_glob = ["tests/*.toml"]

settings.register_profile("repeatable", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("repeatable")

# The commands that the tests run would each add their verdicts to the CI job's own summary.
os.environ.pop("GITHUB_STEP_SUMMARY", None)
