"""A PyTorch graph as data, the passes over it, and the script that it is written as."""
