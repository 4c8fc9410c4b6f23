"""Measure what each method gives away, by attacking what its simulation publishes on local data."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

from likemind.errors import BadInput
from likemind.items.datasets import Source
from likemind.items.ratings_table import Columns
from likemind.items.scale import Scale
from likemind.lab.audit.finding import Finding
from likemind.lab.audit.hashes import follow_history, rebuild_profiles
from likemind.lab.audit.linking import link_records, link_vectors
from likemind.lab.audit.profiles import attack_profiles
from likemind.lab.audit.queries import repeat_queries
from likemind.lab.audit.results import Audit
from likemind.lab.audit.shilling import Shilling
from likemind.lab.audit.worst_case import lower_bounds
from likemind.lab.choices import DataSummary, Progress, Terms, quiet, read, some_of
from likemind.lab.simulation import Published
from likemind.lab.simulations import METHODS, Waiting, simulate
from likemind.lab.trial import Trial

__all__ = ["Audit", "attack", "audit"]


def audit(
    data: Source,
    *,
    methods: str | Sequence[str] = (),
    preset: str = "default",
    epsilon: float = 4.0,
    unit: str = "rating",
    seed: int = 0,
    shills: float = 0.05,
    noise: float = 1.0,
    settings: Mapping[str, object] | None = None,
    columns: Columns | None = None,
    scale: str | Scale | None = None,
    plays: bool = False,
    progress: Progress = quiet,
) -> Audit:
    """`data` is a path or a data frame. The other arguments are the options of the command."""
    names = some_of("method", methods, METHODS) or list(METHODS)
    terms = Terms.checked(epsilon, unit, preset, seed, settings, names)
    if not (0 < shills <= 1 and 0 <= noise <= 1):
        raise BadInput("--shills and --noise are shares; give --shills above 0, and both at most 1.")
    progress("Reading the ratings")
    dataset = read(data, columns, scale, plays)
    trial = terms.trial(dataset)
    shilling, findings, waiting = Shilling.of(trial, shills), {}, {}
    for name in names:
        progress(f"Attacking {name}")
        honest = simulate(name, trial)
        if isinstance(honest, Waiting):
            waiting[name] = honest.reason
            continue
        shilled = shilling.findings(honest, simulate(name, shilling.attacked))
        findings[name] = attack(trial, honest.published()) + shilled
    bound, controls = None, []
    if "model" in names:
        progress("Testing the worst case")
        weaker = [share for share in (0.5, 0.0) if share < noise and terms.privacy.sigma]
        bound, *controls = lower_bounds(trial, [noise if terms.privacy.sigma else 0.0, *weaker])
    summary, alarm = DataSummary.of(data, dataset), bound is not None and bound.alarm
    return Audit(version("likemind"), summary, terms, findings, waiting, bound, controls, alarm)


def attack(trial: Trial, published: Published) -> list[Finding]:
    """Every attack that has something to work on."""
    findings = []
    if published.profiles:
        findings += attack_profiles(trial, published.profiles) + link_vectors(trial, published.profiles)
    if published.records:
        findings += link_records(trial, published.records)
    if published.hashing:
        findings += rebuild_profiles(trial, published.hashing) + follow_history(trial, published.hashing)
    if published.ask:
        findings += repeat_queries(trial, published.ask)
    return findings
