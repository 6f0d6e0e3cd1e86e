"""Tests a home with scenarios that its owner has written: `house-rules test`.

`suite` reads scenarios, and `runner` runs them and their `relations`. `case_player`,
`assertions` and `settling` run in the sandbox's process, and play one case there.
"""
