"""An assertion for calls that must be refused."""

import pytest

from qcdoc_mem import QcdocMemError


def refused(call, cause, kind="invalid_request"):
    """Assert that a call raises an error of this kind that matches `cause`, and return its message."""
    with pytest.raises(QcdocMemError, match=cause) as raised:
        call()
    assert raised.value.kind == kind
    return str(raised.value)
