# The motif for each pair of rewards before and after the change.
task: evidence
reward: [{from: 0, value: 3}, {from: 0.5, value: 8}]
quality: 5
horizon_s: 5
map: {lowest: 1, highest: 10, points: 28}
