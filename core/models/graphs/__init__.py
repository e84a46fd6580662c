"""The torch side of each model: `build(folder)` gives modules from tensors to tensors, by name.

They run as they are on CUDA, and are traced once for OpenVINO.
"""
