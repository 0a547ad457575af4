"""Each kernel in plain JAX, for one batch element: `(operands, params) -> results`.

These are traced only at lowering. Those of the RoI operators and NMS are never differentiated, so
they may use loops whose length depends on the data.
"""
