"""Paper 2's steps around the network: contrast, CCA, entropy selection and six classifiers."""
