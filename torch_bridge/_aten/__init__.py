"""Operators written in core ATen, which any backend runs and autograd differentiates."""
