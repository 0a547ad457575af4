"""`python -m torch_bridge.demo [image]`: NMS, crops and a gradient, from JAX and from PyTorch."""
