# The evidence worsens, and the threshold falls beforehand.
task: evidence
reward: 5
quality: [{from: 0, value: 5}, {from: 0.5, value: 2}]
horizon_s: 5
