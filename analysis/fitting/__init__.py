"""Finding the best parameters, their intervals, and where the work runs."""
