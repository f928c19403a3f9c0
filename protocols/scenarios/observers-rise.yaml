# Noisy normative, constant and urgency observers when the reward rises.
task: evidence
reward: [{from: 0, value: 3}, {from: 0.5, value: 8}]
quality: 5
horizon_s: 5
observers:
  deadline_s: 1
  max_sensory_noise: 5
  max_motor_noise_s: 0.25
  count: 100                    # simulated observers of each kind, at each noise level
  trials: 1000
