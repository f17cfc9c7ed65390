"""Central Helsinki, and simulated check-ins for it."""
