format_version: 1
task: triangles
name: example
seed: 174584201892573
field_width_cm: 56.0
field_height_cm: 30.0
keys:
  left: left
  right: right
  proceed: space
  pause: p
  quit: escape
  confirm_quit: y
payment:
  currency: "$"
  base_cents: 800
  starting_bonus_cents: 500
  error_cost_cents: 20
texts:
  instructions: []
  key_check: "Keyboard check\n\nPress the {key} key."
  practice: "First some practice, which does not count towards your pay.\n\nPress {proceed} to start."
  main: "The main task starts now.\n\nPress {proceed} when you are ready."
  resumed: "Welcome back. The task carries on where it stopped.\n\nPress {proceed} when you are ready."
  paused: "Paused\n\nPress {proceed} to carry on."
  focus_lost: "Paused, because another window is active.\n\nClick this one, then press {proceed}."
  confirm_quit: "Stop the session?\n\nPress {confirm_quit} to stop, or {proceed} to carry on."
  too_slow: "Too slow"
  running_bonus: "Bonus {bonus}"
  closing: "That was the last trial. Thank you!\n\nYou have earned {total}: {base} and a bonus of {bonus}.\n\nPlease call the experimenter."
  animation: "Watch an example. The triangle that made each star lights up.\n\nPress {proceed} to start."
  animation_slow: "Here the triangles switch slowly."
  animation_fast: "Here the triangles switch quickly."
  rest: "Time for a short break. Your bonus stands at {bonus}.\n\nPress {proceed} when you are ready."
separation_cm: 16.0
triangle_size_cm: 1.6
star_size_cm: 1.0
difficulties:
  - d_prime: 2.44
    correct_gain_cents: 2
blocks:
  count: 2
  trials_per_block: 15
  hazard_rates:
    - 0.05
    - 0.1
    - 0.3
    - 0.5
    - 0.7
    - 0.9
    - 0.95
practice:
  count: 2
  trials_per_block: 2
feedback:
  mode: mixed
  mixed_on_off_on:
    - 0.4
    - 0.4
    - 0.2
animation:
  hazard_rates: []
  stars_per_rate: 20
  star_s: 0.6
timing:
  deadline_s: null
  feedback_s: 0.01
  gap_s: 0.01
  break_every_trials: null
