"""One colour per meaning, from Okabe and Ito's set for colour-blind eyes.

Colour never stands alone: blocks are dashed, before pins are hollow, and verdicts have a sign.
"""

VENUE = "#cc79a7"
BLOCK = "#0072b2"
SECOND_OPINION = "#009e73"
CHECKIN = "#e69f00"
BEFORE = "#767676"
AFTER = "#0072b2"
VERDICTS = {"better": "#009e73", "worse": "#d55e00", "unchanged": "#999999"}
SIGNS = {"better": "▲", "worse": "▼", "unchanged": "●"}
