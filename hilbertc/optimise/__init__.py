"""From IR to faster IR with the same meaning. One file for each family of rewrites."""
