"""A child process for work that would hold the GIL or could crash.

`worker_process` runs it, and `delta_pickle` encodes what is sent to it and back.
"""
