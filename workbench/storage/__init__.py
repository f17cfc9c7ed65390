"""A workspace's folder: its database, imports, check-ins, venues, pins and map layers."""
