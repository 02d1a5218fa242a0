"""Reading files and data frames as their users have them.

`inputs` finds the bytes, `formats` cuts them into `Rows` or `Records`, `convert` makes events of
them by the rules of `eventlog.fields`, and `reader` sorts and fingerprints the events.
"""
