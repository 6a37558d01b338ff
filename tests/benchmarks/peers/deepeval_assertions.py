"""deepeval's quickest way to make N text assertions about a mocked model's replies: synchronous, quiet, no cache."""

import sys

from deepeval import evaluate
from deepeval.evaluate.configs import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import PatternMatchMetric
from deepeval.test_case import LLMTestCase

cases = [LLMTestCase(input=f"Turn {n}", actual_output=f"I am Wren, at turn {n}.") for n in range(int(sys.argv[1]))]
result = evaluate(
    cases,
    [PatternMatchMetric(pattern=".*Wren.*")],
    async_config=AsyncConfig(run_async=False),
    display_config=DisplayConfig(show_indicator=False, print_results=False),
    cache_config=CacheConfig(write_cache=False),
)
assert [case.success for case in result.test_results] == [True] * len(cases)
