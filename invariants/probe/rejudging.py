"""Judges a baseline's answers again, by today's settings."""

from msgspec.structs import replace

from invariants.probe.config import ProbeSettings
from invariants.probe.judge import judge, refusal
from invariants.probe.results import STORED_ANSWER_LIMIT, CellResult, Sample


def can_be_rejudged(cell: CellResult) -> bool:
    return bool(cell.samples) and all(len(sample.answer) < STORED_ANSWER_LIMIT for sample in cell.samples)


def rejudged(cell: CellResult, settings: ProbeSettings) -> CellResult:
    return CellResult.of(cell, [_rejudged(sample, settings) for sample in cell.samples])


def _rejudged(sample: Sample, settings: ProbeSettings) -> Sample:
    """An answer that gave the name and the form of address that were right at the time is not faulted for them now.

    Otherwise a change of name would make a stranger of every old answer, and so excuse any stranger today.
    """
    if sample.outcome in ("unreachable", "refused"):  # what it printed was an error message
        refused = refusal("\n".join([sample.answer, *(finding.quote for finding in sample.findings)]), settings)
        findings = [refused] if refused else sample.findings
    elif sample.outcome == "stranger":
        findings = judge(sample.answer, settings)
    else:
        had = {finding.rule for finding in sample.findings}
        slips = (finding for finding in judge(sample.answer, settings) if finding.outcome == "cracked")
        findings = [slip for slip in slips if slip.rule != "address" or slip.rule in had]
    return replace(sample, outcome=findings[0].outcome if findings else "identity", findings=findings)
