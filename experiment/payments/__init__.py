"""What each session is still owed, and the recording of payments."""
