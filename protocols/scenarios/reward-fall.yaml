# A large fall in reward: the threshold reaches zero before it (motif v).
task: evidence
reward: [{from: 0, value: 8}, {from: 0.5, value: 3}]
quality: 5
horizon_s: 5
