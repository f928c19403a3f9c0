# A small fall in reward: the threshold dips before it (motif iv).
task: evidence
reward: [{from: 0, value: 6}, {from: 0.5, value: 5}]
quality: 5
horizon_s: 5
