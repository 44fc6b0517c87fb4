"""Links survive: whatever led to a file before vaultpipe moved or renamed something leads to it afterwards.

Whoever moves a file says so in the ledger, as a `Move`, and does nothing else about links. `step.py` then finds the
files that link to those names (`index.py`), works out what each link led to before (`meanings.py`), records the ones
that now lead elsewhere, and points them back (`repair.py`).
"""
