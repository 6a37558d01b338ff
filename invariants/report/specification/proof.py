"""What the pages report: a whole check, and the trial of every variant. Each is run, or read from an earlier run."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from invariants.config import Config
from invariants.engine.check import Options, check
from invariants.engine.verdicts import Report, conclude
from invariants.errors import UsageError
from invariants.falsify.catalogue import load_catalogue
from invariants.falsify.run import FalsifyReport, falsify
from invariants.falsify.trial import HonestResult, SaboteurResult
from invariants.inputs import read_json
from invariants.report.progress import ProgressLine


class Proof(NamedTuple):
    check: Report
    saboteurs: list[SaboteurResult]
    honest: list[HonestResult]


def gather(config: Config, folders: Sequence[Path], jobs: int) -> Proof:
    """What the folders hold is read first, so that a mistake in them shows before anything slow is run."""
    for folder in folders:
        if not _files([folder], "report.json") + _files([folder], "falsify.json"):
            raise UsageError(f"--from {folder}: it holds no report.json or falsify.json. Name an earlier run's --out.")
    reports, trials = _files(folders, "report.json"), _files(folders, "falsify.json")
    if len(reports) > 1:
        raise UsageError(f"--from: {reports[0]} and {reports[1]} are both checks. Name only one of them.")
    report = _earlier_check(config, reports[0]) if reports else None
    variants = _earlier_trials(config, trials) if trials and "falsify" in config.tables else None
    with ProgressLine() as progress:
        report = report or conclude(check(config, Options(jobs=jobs), progress))
        if variants is None and "falsify" in config.tables:
            tried = falsify(config, jobs=jobs, progress=progress.show)
            variants = tried.saboteurs, tried.honest
    return Proof(report, *(variants or ([], [])))


def _files(folders: Sequence[Path], name: str) -> list[Path]:
    return [folder / name for folder in dict.fromkeys(folders) if os.path.isfile(folder / name)]


def _earlier_check(config: Config, file: Path) -> Report:
    report = read_json(file, Report)
    found = {clause.id: clause for clause in report.clauses}
    remedy = "Run `invariants check` on this config again, without --only or --budget."
    if report.command != "check" or report.partial or "the budget ran out" in report.left_out.values():
        raise UsageError(f"{file}: it is not the report of a whole check. {remedy}")
    for clause in config.clauses.values():
        result, claimed = found.get(clause.id), clause.invariant in config.claims
        if claimed and result is None:
            raise UsageError(f"{file}: it has no verdict for {clause.id}. {remedy}")
        if result and (result.promise, result.claimed) != (clause.promise, claimed):
            raise UsageError(f"{file}: it judged another version of {clause.id}, or another config. {remedy}")
    return report


def _earlier_trials(config: Config, files: list[Path]) -> tuple[list[SaboteurResult], list[HonestResult]]:
    """Several runs with `--only` may add up to the whole catalogue."""
    reports = [read_json(file, FalsifyReport) for file in files]
    tried = {(one.name, one.clause): one for report in reports for one in report.saboteurs}
    heard = {one.name: one for report in reports for one in report.honest}
    saboteurs, honest = [], []
    for variant in load_catalogue(config):
        if variant.clause and (saboteur := tried.get((variant.name, variant.clause))):
            saboteurs.append(replace(saboteur, story=variant.story))
        elif not variant.clause and variant.name in heard:
            honest.append(replace(heard[variant.name], story=variant.story))
        else:
            raise UsageError(f"{files[0]}: {variant.name} was not tried. Run `invariants falsify` without --only.")
    return saboteurs, honest
