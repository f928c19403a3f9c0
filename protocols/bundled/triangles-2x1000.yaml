# The triangles task of Glaze et al. (2018), in two blocks of 1,000 trials.
format_version: 1
task: triangles
name: triangles-2x1000

separation_cm: 16
triangle_size_cm: 1.6
star_size_cm: 1
field_width_cm: 56              # a star outside this centred field is drawn again
field_height_cm: 30

difficulties:                   # one a session, without replacement; d_prime = separation / sigma
  - {d_prime: 4.17, correct_gain_cents: 1}
  - {d_prime: 3.00, correct_gain_cents: 2}
  - {d_prime: 2.44, correct_gain_cents: 2}

blocks:                         # each has its own hazard rate, drawn without replacement
  count: 2
  trials_per_block: 1000
  hazard_rates: [0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 0.95]
  shuffle: true                 # false takes them in the listed order

practice:                       # always with feedback; draws its own rates from the list above
  count: 2
  trials_per_block: 60

feedback:
  mode: mixed                   # none, full or mixed
  mixed_on_off_on: [0.4, 0.4, 0.2]

animation:
  hazard_rates: [0.1, 0.9]
  stars_per_rate: 20
  star_s: 0.6

timing:
  deadline_s: null              # null is self-paced
  feedback_s: 0.3               # also the neutral wait of a trial without feedback
  gap_s: 0.2
  break_every_trials: 350       # must never fall on a block change

payment:
  currency: $
  base_cents: 800
  starting_bonus_cents: 500
  error_cost_cents: 20

font: Arial
keys: {left: left, right: right, proceed: space, pause: p, quit: escape, confirm_quit: y}

texts:                          # names in braces are filled in; see docs/protocols.md
  instructions:
    - |-
      On each trial one of these two triangles gives off a red star.
      The green cloud round a triangle shows where its stars tend to land.

      Press {proceed} to go on.
    - |-
      The triangles take turns: sometimes they switch quickly, sometimes slowly.
      Which one made the star? Press {left} for the left one and {right} for the right one.

      Press {proceed} to go on.
    - |-
      You start with a bonus of {bonus}. A correct answer adds {gain}, and an error costs {cost}.
      Every trial counts, whether or not you are told the answer.

      Press {proceed} to go on.
  key_check: |-
    Keyboard check

    Press the {key} key.
  practice: |-
    First some practice, which does not count towards your pay.

    Press {proceed} to start.
  main: |-
    The main task starts now.

    Press {proceed} when you are ready.
  resumed: |-
    Welcome back. The task carries on where it stopped.

    Press {proceed} when you are ready.
  paused: |-
    Paused

    Press {proceed} to carry on.
  focus_lost: |-
    Paused, because another window is active.

    Click this one, then press {proceed}.
  confirm_quit: |-
    Stop the session?

    Press {confirm_quit} to stop, or {proceed} to carry on.
  too_slow: Too slow
  running_bonus: Bonus {bonus}
  closing: |-
    That was the last trial. Thank you!

    You have earned {total}: {base} and a bonus of {bonus}.

    Please call the experimenter.
  animation: |-
    Watch an example. The triangle that made each star lights up.

    Press {proceed} to start.
  animation_slow: Here the triangles switch slowly.
  animation_fast: Here the triangles switch quickly.
  rest: |-
    Time for a short break. Your bonus stands at {bonus}.

    Press {proceed} when you are ready.
