"""Adapts the standard library and pytest to a sandbox with no devices or processes."""

from .. import reads
from . import devices, event_loop, library, modes, testing, unsupported


def apply() -> None:
    # The last two call the host, which the imports of the others cannot do during the build.
    for module in devices, event_loop, library, testing, unsupported, modes, reads:
        module.apply()
