"""What is shown: seeded trial sequences (NumPy), and their drawing (`canvas` and the scenes)."""

from hazardlab.stimuli.study import plan_study

__all__ = ["plan_study"]
