"""The weights that hold without labels, and that labels pull away from.

They are round numbers, set by hand and not fitted. Each is a log-likelihood ratio: 1 makes a node e
times as likely. A feature that is not listed starts at 0.
"""

NODE_WEIGHTS = {
    # The first few users count almost in full, and a crowd as about eight, for their shared error.
    "checkins.likelihood": 0.9,
    "checkins.likelihood_of_many": 0.6,
    "checkins.near_median": 0.5,
    "checkins.share_on_block": 0.5,
    # Past a point, only a quarter of what they say against an imported pin counts.
    "checkins.all_mistaken": 0.75,
    # With many fixes, the median's side of the street holds until labels say otherwise.
    "checkins.side_of_median": 1.0,
    # Sharp fixes may come from across the street or a car park. Those from inside are vague.
    "checkins.likelihood_of_vague": 0.5,
    "checkins.density_indoors": 0.5,
    # Powers that add up to about 2 give half of all pins an error under 20 m, with a long tail.
    "pin.within_5_m": 0.2,
    "pin.within_15_m": 1.2,
    "pin.within_45_m": 0.6,
    "pin.same_block": 0.7,
    "providers.within_5_m": 0.2,
    "providers.within_15_m": 1.0,
    "providers.within_45_m": 0.3,
    "providers.same_block": 0.7,
    # An address point is surveyed, and is on the right building or at its door.
    "address.within_5_m": 0.5,
    "address.within_15_m": 1.0,
    "address.same_block": 3.0,
    "address.same_building": 1.5,
    # A number between its neighbours gives the side of the street, but not the house.
    "address.guessed_within_15_m": 0.5,
    "address.guessed_within_45_m": 0.5,
    "address.guessed_same_block": 2.5,
    "address.near_its_street": 1.0,
    "address.faces_its_street": 0.5,
    # Buildings cover about half of a town's centre and hold about 19 in 20 of its venues.
    "buildings.indoors": 3.0,
    "buildings.indoors_if_open_air": -1.0,
    "buildings.frontage": 1.0,
    "entrances.near": 0.7,
    # Venues gather, so a block with other pins is a little likelier than one without.
    "neighbours.on_block": 0.5,
    # Nothing stands on a centre line, and most venues face a street.
    "streets.within_3_m": -1.0,
    "streets.roadway": -1.5,
    "streets.kerb": 1.0,
    "streets.within_40_m": 0.5,
}

SITE_WEIGHTS = {
    # The log-odds that the venue is on the lattice at all: 94% for a lone pin, 99% for 30 users.
    "site.always": 1.3,
    "site.votes": 1.0,
    "site.rival": -1.0,
}
