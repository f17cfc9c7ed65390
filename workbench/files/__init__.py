"""Reading and writing users' files. Nothing here knows of a workspace."""
