# The slow condition of the tokens task, and its motif for each reward and cost.
task: tokens
condition: slow
reward: 1
error_reward: -1
cost: 0.1                       # per second of deliberation
map:
  reward: {lowest: 0, highest: 10, points: 100}
  cost: {lowest: 0, highest: 1, points: 100}
