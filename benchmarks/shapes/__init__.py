"""How the time changes with sizes, types, layouts and threads."""
