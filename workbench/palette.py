"""One colour per meaning, from Okabe and Ito's set for colour-blind eyes.

Colour never stands alone: blocks are dashed, before pins are hollow, and verdicts have a sign.
"""

VENUE = "#cc79a7"
BLOCK = "#2492dc"  # lighter than theirs, to stand out from a street in the dark theme too
SECOND_OPINION = "#009e73"
CHECKIN = "#e69f00"
CHECKINS_BY_AGE = ("#f0c566", CHECKIN, "#9c5400")
"""From the oldest to the newest."""
BEFORE = "#767676"
AFTER = "#0072b2"
PINS = {"before": BEFORE, "after": AFTER, "placed": "#009e73", "minor": "#8a6d3b"}
HEAT = "#0072b24d"
"""Translucent, so that areas darken where they overlap."""
MARKS = ("#009e73", "#d55e00", "#9467bd", "#8a6d3b")
"""For the outlines of other pins, which differ in shape too."""
FLAGGED = "#9467bd"
NOISE = "#8b9199"
OTHER_CLUSTERS = ("#56b4e9", "#1b9e9e", "#a6761d")
VERDICTS = {"worse": "#d55e00", "better": "#009e73", "unchanged": "#999999", "no label": AFTER}
SIGNS = {"worse": "▼", "better": "▲", "unchanged": "●", "no label": "○"}
