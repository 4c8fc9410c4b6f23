"""Measure what each method gives away, by attacking what its simulation publishes on local data."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version

from likemind.catalogue.formats.datasets import Source
from likemind.catalogue.formats.ratings_table import Columns
from likemind.catalogue.scale import Scale
from likemind.errors import BadInput, Parameter
from likemind.lab.audit.padding import pad_batches
from likemind.lab.audit.profiles import (
    attack_profiles,
    follow_history,
    link_records,
    link_vectors,
    rebuild_profiles,
)
from likemind.lab.audit.results import Audit, Finding
from likemind.lab.audit.shilling import Shilling, repeat_queries
from likemind.lab.audit.worst_case import lower_bounds, node_bounds
from likemind.lab.choices import DataSummary, Progress, Terms, quiet, read, some_of
from likemind.lab.measure import simulate
from likemind.methods import DEFAULT_METHOD
from likemind.methods.registry import METHODS
from likemind.methods.simulation import Published, Trial, Waiting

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
    names = some_of("method", methods, list(METHODS)) or list(METHODS)
    terms = Terms.checked(epsilon, unit, preset, seed, settings, names)
    if not (0 < shills <= 1 and 0 <= noise <= 1):
        raise BadInput(
            t"{Parameter('shills')} and {Parameter('noise')} are shares; "
            t"give the first above 0, and both at most 1."
        )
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
    bound, controls, padded, nodes = None, [], [], {}
    if DEFAULT_METHOD in names:
        progress("Padding the batch")
        padded = pad_batches(trial)
        progress("Testing the worst case")
        weaker = [share for share in (0.5, 0.0) if share < noise and terms.privacy.sigma]
        bound, *controls = lower_bounds(trial, [noise if terms.privacy.sigma else 0.0, *weaker])
        nodes = node_bounds(trial, noise)
    summary = DataSummary.of(data, dataset)
    alarm = any(each.alarm for each in (bound, *nodes.values()) if each)
    return Audit(
        version("likemind"), summary, terms, findings, waiting, bound, controls, alarm, padded, nodes
    )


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
