"""From check-ins to pins: the sweep, features, methods, training and applying."""
