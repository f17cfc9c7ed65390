"""The place model and its kernels work on tables and arrays, and know nothing of users' files.

Start at `place_model`, which puts the parts together:

- `preprocessing` turns a table of check-ins into `fixes`, on the plane that `projection` lays out.
- `factors` multiplies the five factors, and shortlists each check-in's best venues.
- `position` is the position factor, built from `mixtures`, `scatter` and `histogram`.
- `habits` holds the hour, weekday and accuracy factors.
- `popularity` is the last factor. It follows a `markov_chain` along a `timeline`.
- `ranking_modes` turns shortlists into probabilities, in one of three ways.
- `none_of_them` gives the probability that a check-in is at no venue that the model knows.
- `storage` saves and loads a model, without what `few_people` leaves out.

`catalogue` adds the venues that have few check-ins or none, which `prior_spots` puts on the plane.
"""
