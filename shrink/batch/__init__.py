"""Many reports at once: each is reduced by a `shrink` process of its own, in a sandbox."""
