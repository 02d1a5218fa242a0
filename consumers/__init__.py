"""The sequencer, the worker and the snapshotter."""
