"""The tables of docs/accuracy.md, by subject. `benchmarks.accuracy` runs them."""
