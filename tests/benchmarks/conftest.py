"""Each benchmark measures both of its sides in one run, and states their ratio beside its target."""

import pytest

FIGURES = []


@pytest.fixture
def figure(benchmark):
    def state(name, ours, theirs=None, unit="s", at_most=None, at_least=None):
        line = f"{name}: {ours:.3g} {unit}"
        if theirs is not None:
            ratio = benchmark.extra_info[name] = ours / theirs
            line += f" against {theirs:.3g}, ratio {ratio:.2f}"
            ours = ratio
        if at_most or at_least:
            met = ours <= at_most if at_most else ours >= at_least
            line += f"  [{'met' if met else 'MISSED'}: {'at most' if at_most else 'at least'} {at_most or at_least}]"
        FIGURES.append(line)

    return state


@pytest.fixture
def once(benchmark):
    """For work that takes seconds and measures itself."""
    return lambda work: benchmark.pedantic(work, rounds=1)


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in FIGURES:
        terminalreporter.write_line(line)
