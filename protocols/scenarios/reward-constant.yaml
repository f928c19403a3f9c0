# Nothing changes, and neither does the threshold (motif iii).
task: evidence
reward: 5
quality: 5
horizon_s: 5
