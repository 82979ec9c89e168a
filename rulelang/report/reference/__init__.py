"""What every word of the language means, for `docs/reference.py`, `rulelang doc` and the editor."""
