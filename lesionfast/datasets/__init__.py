"""What each file of a data set is, and which truth is whose. Every command asks this package."""
