"""From logs and other people's files to one checked trial table."""
