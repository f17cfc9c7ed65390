"""The ranker chooses each venue's pin from candidate points, which are found and described here.

`proposals` is the way in. It places candidates around the `density_modes` of a venue's check-ins,
looks up their `surroundings` on the map, and has `features` describe each one in numbers.
"""
