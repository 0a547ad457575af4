"""Records a module as a graph that stands for all its calls, or refuses it."""
