"""Check-ins, venues, streets and buildings: read, check, store."""
