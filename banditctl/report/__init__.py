"""Results on disk: CSVs, provenance, tables and figures. The only user of matplotlib."""
