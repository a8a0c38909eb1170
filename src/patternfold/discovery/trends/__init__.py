"""Discovery of trends: rows that rank some columns in one order (OPSM, Ben-Dor et al. 2003)."""
