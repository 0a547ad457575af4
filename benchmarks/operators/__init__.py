"""One module for each family of operators, with its races and its draws for the sweep."""
