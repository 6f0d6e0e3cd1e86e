"""How many faults planted in real homes does the analyser find?

`judge` plants them and keeps those that misbehave when Home Assistant really runs
them. It knows nothing of the analyser. `score` then asks the analyser about each.
"""
