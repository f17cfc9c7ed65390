"""Central Helsinki, and simulated check-ins, addresses and pins for it."""
