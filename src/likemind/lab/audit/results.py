"""What an audit found, and how its report lays that out."""

from dataclasses import astuple, dataclass

from likemind.lab.audit.finding import Finding
from likemind.lab.audit.worst_case import CONFIDENCE, GUESSES, Bound
from likemind.lab.choices import DataSummary, Terms
from likemind.lab.report.page import Report
from likemind.lab.report.sections import Bar, Bars, Section


@dataclass(frozen=True)
class Audit(Report):
    version: str
    data: DataSummary
    terms: Terms
    findings: dict[str, list[Finding]]
    """By method."""
    waiting: dict[str, str]
    """Why a method could not start, and so published nothing."""
    worst_case: Bound | None
    """None unless `model` was audited."""
    controls: list[Bound]
    """The same test with less noise, to show that it can raise the alarm."""
    alarm: bool

    def title(self) -> str:
        return f"What Likemind discloses of {self.data.name}"

    def sections(self) -> list[Section]:
        notes = [str(self.data), str(self.terms), *self.data.left_out]
        notes.append("Chance is the result without the published data, or without shills.")
        notes += (f"{method} could not start. {reason}" for method, reason in self.waiting.items())
        methods = [_section(method, findings) for method, findings in self.findings.items()]
        return [Section("Data", notes=notes), *methods, *self._worst_case()]

    def _worst_case(self) -> list[Section]:
        if self.worst_case is None:
            return []
        rows = [
            [
                f"{bound.noise:.0%}{'' if bound is self.worst_case else ' (control)'}",
                f"{bound.right:.1%}",
                "50.0%",
                f"{bound.epsilon:.2f}",
                f"{bound.gaussian_epsilon:.2f}",
                f"{'ALARM: above' if bound.alarm else 'within'} {bound.promised:g}",
            ]
            for bound in (self.worst_case, *self.controls)
        ]
        headings = ["Noise", "Guesses right", "Chance", "ε at least", "If Gaussian", "Verdict"]
        note = f"{2 * GUESSES:,} guesses by an attacker with one trustee seat; {CONFIDENCE:.0%} confidence."
        return [Section(f"model: worst case for one {self.terms.privacy.unit}", headings, rows, [note])]


def _section(method: str, findings: list[Finding]) -> Section:
    rows, bars = [], []
    for finding in findings:
        form = ".1%" if finding.is_share else ",.0f" if finding.success.mean >= 100 else ".2f"
        mean, low, high, chance = (f"{value:{form}}" for value in (*astuple(finding.success), finding.chance))
        rows.append([finding.attack, finding.measure, mean, f"{low} to {high}", chance])
        if finding.is_share:
            bars += [Bar(finding.measure, finding.success), Bar("chance", finding.chance, muted=True)]
    return Section(
        method,
        ["Attack", "Measure", "Result", "95% interval", "Chance"],
        rows,
        plots=[Bars("Share of successes", bars, reach=1)],
    )
