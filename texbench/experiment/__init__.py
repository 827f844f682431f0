"""A config in, a result out: the one place that knows the whole order of work."""
