"""The reference's own adapter, once the function that `VARIANT` names has patched the companion."""

import os
import pkgutil

from system_under_test.adapter import Adapter

pkgutil.resolve_name(os.environ["VARIANT"])()

__all__ = ["Adapter"]
