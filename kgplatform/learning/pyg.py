"""PyG's layers, imported without the warning that PyG raises about its own TorchScript."""

import warnings

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "`torch.jit.script` is deprecated")
    from torch_geometric.nn import MessagePassing, TransformerConv

__all__ = ["MessagePassing", "TransformerConv"]
