# The reward flips at random between two values, and has evidence of its own.
task: inferred-reward
high_reward: 10
low_reward: 8
flip_rate: 1                    # per second
quality: 5                      # of the evidence about the side
reward_quality: 5               # of the evidence about the reward
compare_reward_qualities: [1, 10, 50, .inf]
horizon_s: 10
