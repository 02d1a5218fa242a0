"""Keeping a state on disk or in an object store.

`saved_state` opens a location that holds `checkpoint` files and an `archive` of the applied events,
and recovers a lost checkpoint from that archive. `writer` keeps a running engine saved there.
"""
