"""A folder for each operator, with its record, its reference form and its JAX function."""
