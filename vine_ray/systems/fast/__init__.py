"""The default preset: sparse features, small networks and the tree CRF."""
