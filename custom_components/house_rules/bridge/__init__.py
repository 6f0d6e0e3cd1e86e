"""What connects Home Assistant to the monitor, in a live home and in the sandbox.

`feed` supplies states, `opaque_evaluator` evaluates untranslated templates, `guard`
checks an action before it is performed, and `attribution` finds who changed what.
"""
