"""The benchmark: our pipelines beside their peers, on the same work in the same run."""
