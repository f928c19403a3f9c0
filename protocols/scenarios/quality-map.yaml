# The motif for each pair of qualities before and after the change.
task: evidence
reward: 5
quality: [{from: 0, value: 2}, {from: 0.5, value: 5}]
horizon_s: 5
map: {lowest: 1, highest: 10, points: 19}
