"""A folder for each operator, with its record, its plain form and its JAX function."""
