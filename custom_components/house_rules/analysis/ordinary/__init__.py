"""Decides which faults are worth showing.

A finding is shown by default if it has a witness in the *ordinary world*, it matters,
and it was not meant. `table` lists what each of those means, and adds it to the
question that the solver is asked. The other modules have the table's rows.
"""
