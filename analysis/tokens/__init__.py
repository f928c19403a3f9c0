"""Models of when people commit in the tokens task, and their sections of the report."""
