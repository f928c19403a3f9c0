# Four changes of evidence quality.
task: evidence
reward: 5
quality:
  - {from: 0, value: 1}
  - {from: 0.145, value: 5.5}
  - {from: 0.49, value: 2.8}
  - {from: 0.805, value: 9.8}
  - {from: 0.965, value: 8}
horizon_s: 5
report_until_s: 1
