"""`python -m torch_bridge.demo [image] [--model]`: finds objects, from JAX and from PyTorch."""
