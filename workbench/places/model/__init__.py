"""The place model and its kernels work on tables and arrays, and know nothing of users' files.

Start at `place_model`, which puts the parts together:

- `preprocessing` turns a table of check-ins into `fixes`, on the plane that `projection` lays out.
- `factors` multiplies the five factors, and shortlists each check-in's best venues.
- `position` is the position factor, built from `mixtures`, `scatter` and `histogram`.
- `habits` holds the hour, weekday and accuracy factors.
- `popularity` is the last factor. It follows a `markov_chain` along a `timeline`.
- `ranking_modes` turns shortlists into probabilities, in one of three ways.
- `storage` saves and loads a model.
"""
