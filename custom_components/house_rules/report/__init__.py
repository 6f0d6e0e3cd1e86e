"""The report: for how long each policy applied, was broken or went unchecked.

`terms` says when a policy applies and what it measures. `standings`, `doubts` and
`readings` follow that in a monitor, live or replayed. `tally` adds it up into daily
`totals`, and `model` makes of those the one report that every format shows.
"""
