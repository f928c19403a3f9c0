# A small rise in reward: the threshold climbs to infinity before it (motif ii).
task: evidence
reward: [{from: 0, value: 4.5}, {from: 0.5, value: 6.5}]
quality: 5
horizon_s: 5
