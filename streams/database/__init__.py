"""What happened, in SQL: SQLite on one machine, or PostgreSQL for many."""
