"""For tests of what has no build for Python 3.15."""

import pytest

NO_IPV8 = "neighbours and its overlay need IPv8, and so Python 3.14"


def need_ipv8():
    pytest.importorskip("ipv8", reason=NO_IPV8)


def need(module):
    return pytest.importorskip(module, reason=f"the comparison needs {module}, and so Python 3.14")
