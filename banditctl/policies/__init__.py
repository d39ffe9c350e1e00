"""The algorithms: one short file each, PARDI once, and the catalogue that puts them together."""
