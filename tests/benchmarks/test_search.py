"""Our search against a plain state machine over the same steps, on the deep saboteurs."""

from statistics import mean

import hypothesis
from hypothesis import stateful
from hypothesis import strategies as st

from invariants.config import load_config, reference_config
from invariants.engine.case import Case
from invariants.engine.check import Bench
from invariants.engine.findings import counterexample
from invariants.engine.search import moves_of
from invariants.falsify.catalogue import load_catalogue
from invariants.falsify.trial import hunt
from tests.benchmarks.measure import cpu_so_far

SECONDS = 10  # of CPU for each search; a miss counts as this much
OUR_SEEDS, MACHINE_SEEDS = range(10), range(3)


class OutOfTime(BaseException):
    pass


def our_search(bench, clause, seed):
    """The default search, as `check --only CLAUSE --seed N` runs it, and the shrinking of what it finds."""
    began = cpu_so_far()
    _, found = hunt(bench, clause, bench.plan.generated(seed))
    shrunk = found and counterexample(bench.world, found, seconds=120).minimal
    return cpu_so_far() - began if shrunk else None


def state_machine(bench, clause, seed):
    """One rule for each of the invariant's moves, with Hypothesis's own step count and shrinking."""
    moves = moves_of(bench.world.system)[clause.partition(".")[0]]
    began = cpu_so_far()

    def placed(place):
        return [step for move in moves if move.place == place for step in move.ways[0]]

    class Machine(stateful.RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.steps = placed("first")

        def teardown(self):
            if cpu_so_far() - began > SECONDS:
                raise OutOfTime
            assert not bench.run(Case("machine", (*self.steps, *placed("last")), ())).violations

    for number, move in enumerate(move for move in moves if move.place in ("any", "always")):

        def take(self, way):
            self.steps += way

        take.__name__ = f"move_{number}"
        setattr(Machine, take.__name__, stateful.rule(way=st.sampled_from(move.ways))(take))
    settings = hypothesis.settings(
        max_examples=10**6,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    try:
        stateful.run_state_machine_as_test(hypothesis.seed(seed)(Machine), settings=settings)
    except AssertionError:
        return cpu_so_far() - began
    except OutOfTime:
        pass
    return None


def counted(runs):
    return mean(min(spent or SECONDS, SECONDS) for spent in runs)


def test_search_against_a_state_machine(once, figure):
    config = load_config(reference_config())
    deep = [variant for variant in load_catalogue(config) if variant.deep]

    def race():
        ours, theirs = {}, {}
        for variant in deep:
            with Bench(variant.config(config), [variant.clause]) as bench:
                ours[variant.name] = [our_search(bench, variant.clause, seed) for seed in OUR_SEEDS]
                theirs[variant.name] = [state_machine(bench, variant.clause, seed) for seed in MACHINE_SEEDS]
        return ours, theirs

    ours, theirs = once(race)
    for name in ours:
        figure(f"  {name}", counted(ours[name]), counted(theirs[name]))
    for side, runs in (("search", ours), ("state machine", theirs)):
        spent = [seconds for one in runs.values() for seconds in one]
        in_time = sum(seconds is not None and seconds < SECONDS for seconds in spent)
        figure(f"{side}: found and shrunk within {SECONDS} s", in_time, len(spent), "runs")
    means = (mean(map(counted, side.values())) for side in (ours, theirs))
    figure("search against a state machine, CPU", *means, at_most=0.2)
    assert [name for name, spent in ours.items() if None in spent] == []
