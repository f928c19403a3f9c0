# The evidence improves, and the threshold rises beforehand.
task: evidence
reward: 5
quality: [{from: 0, value: 2}, {from: 0.5, value: 5}]
horizon_s: 5
