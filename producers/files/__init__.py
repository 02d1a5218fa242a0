"""Reading files and data frames as their users have them.

`inputs` finds the bytes, `formats` cuts them into `Rows`, `columns` says what each column means,
`convert` makes events of them, and `reader` sorts and fingerprints the events.
"""
