"""The one map that every page uses.

Python describes a `Scene`; the scripts in `static/` draw it and send `Message`s back.
"""
