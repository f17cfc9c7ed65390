"""One module per page, each with a `show(workspace)` that reads like the screen."""
