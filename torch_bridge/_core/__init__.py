"""Defines and runs any operator in PyTorch: launches, the library, autograd and vmap."""
