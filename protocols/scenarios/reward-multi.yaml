# Four changes of reward.
task: evidence
reward:
  - {from: 0, value: 4.2}
  - {from: 0.145, value: 9.2}
  - {from: 0.49, value: 8}
  - {from: 0.805, value: 9.6}
  - {from: 0.965, value: 6.6}
quality: 2
horizon_s: 5
report_until_s: 1
