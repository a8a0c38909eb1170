"""Results: their containers, storage, tables and exports."""
