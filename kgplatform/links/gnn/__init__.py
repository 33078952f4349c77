"""Graph neural networks. PyG takes seconds to import, so import these modules only to use them."""
