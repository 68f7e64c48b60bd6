"""A model as an ONNX graph, from raw columns to the prediction.

graph     collects nodes and constants
columns   raw columns to features, as `tables` reads them
networks  features to a network's outputs, as the kernels compute them
ensemble  the sum over networks, and the file
"""

from layersweep.export.onnx.ensemble import to_onnx

__all__ = ["to_onnx"]
