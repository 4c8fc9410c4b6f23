import os
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

from tests.extras import need_ipv8

pytest_plugins = ["tests.servers"]

# The same examples on every run, and no limit on their time.
settings.register_profile("steady", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("steady")


def pytest_pycollect_makemodule(module_path, parent):
    if module_path.parent.name in ("overlay", "neighbours"):
        return NeedsIpv8.from_parent(parent, path=module_path)
    return None


class NeedsIpv8(pytest.Module):
    def collect(self):
        need_ipv8()
        return super().collect()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """Where everything is meant to be installed, a skip would hide that something is not."""
    if report.skipped and os.environ.get("LIKEMIND_NO_SKIPS") == "1":
        report.outcome, report.longrepr = "failed", report.longrepr[2]
    return report


@pytest.fixture(scope="session", autouse=True)
def no_waiting_out_slots():
    from likemind.device.device import Platform

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Platform, "sleep", lambda platform, seconds: None)
        yield


@pytest.fixture
def club(tmp_path):
    from tests.clubs import Club

    with closing(Club(tmp_path)) as club:
        yield club


@pytest.fixture
def terminal(tmp_path):
    from tests.clubs import Terminal

    return Terminal(tmp_path)
