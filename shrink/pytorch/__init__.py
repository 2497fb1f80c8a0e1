"""What PyTorch itself calls: the backend for `torch.compile`, and a stand-in for its minifier."""
