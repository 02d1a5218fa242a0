"""Reading files as their users have them.

`formats` finds the bytes and cuts them into the blocks of `tables`, `convert` makes events of
those by the rules of `eventlog.fields`, and `reader` sorts and fingerprints the events.
"""
