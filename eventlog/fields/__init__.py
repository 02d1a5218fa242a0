"""What an event's fields mean. Files, data frames, dicts, HTTP and Kafka all read by these rules.

| Subject | Modules |
|---|---|
| Names | `roles` lists them, `columns` gives each role its field, `nesting` finds nested ones |
| Questions | `doubts` asks where names and values allow two readings |
| Values | `catalogue` and `content` read an entry's, and `eventlog.values` all others |
| Kinds | `meanings` decides from the type, the rating, the flag and the quantity |
| One event | `shapes` and `plans` take a record's `event_fields`, and `rows` makes its rows |
| Many events | `interactions` reads them by columns; `codecs.batches` joins both ways |

Each rule is written for one value. Code that reads a column applies it to the distinct values,
or to an example of each kind of row, and leaves whatever is odd to be read one by one.
"""
