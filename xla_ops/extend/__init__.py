"""Makes an operator for JAX and PyTorch from your own kernels.

`define` builds a record, as each of our own operators has one. The modules of this package are what
those are written with.
"""

from xla_ops.extend._check import check
from xla_ops.extend._define import CustomOperator, define
from xla_ops.extend.arrays import Spec
from xla_ops.extend.pickles import publish

__all__ = ["CustomOperator", "Spec", "check", "define"]
publish(__name__)
