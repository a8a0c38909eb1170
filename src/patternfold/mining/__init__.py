"""Every maximal pCluster of a matrix. docs/searches.md explains the two searches."""
