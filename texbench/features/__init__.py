"""Features of a whole data set: extraction, the cache, and the matrices that classifiers read."""
