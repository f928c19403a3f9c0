# A large rise in reward: never commit before it (motif i).
task: evidence
reward: [{from: 0, value: 3}, {from: 0.5, value: 8}]
quality: 5
horizon_s: 5
