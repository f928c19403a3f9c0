# Three minutes of the triangles task, to try it out. Too short to estimate a model from.
format_version: 1
task: triangles
name: triangles-short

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
  trials_per_block: 30
  hazard_rates: [0.1, 0.9]
  shuffle: true                 # false takes them in the listed order
  signalled: false              # true puts a page before each block

practice:                       # always with feedback; draws its own rates from the list above
  count: 2
  trials_per_block: 4

feedback:
  mode: mixed                   # none, full or mixed
  mixed_on_off_on: [0.4, 0.4, 0.2]
  verdict: false                # true also writes Correct or Wrong

animation:
  hazard_rates: [0.1, 0.9]
  stars_per_rate: 10
  star_s: 0.6

timing:
  deadline_s: null              # null is self-paced
  feedback_s: 0.3               # also the neutral wait of a trial without feedback
  gap_s: 0.2
  fixation_s: 0                 # a cross between the gap and the star
  star_s: null                  # null leaves the star until the response
  feedback_delay_s: 0
  jitter: {gap_s: 0, fixation_s: 0, star_s: 0, feedback_delay_s: 0, feedback_s: 0}
  break_every_trials: 40        # must never fall on a block change

payment:
  currency: $
  base_cents: 800
  starting_bonus_cents: 500
  error_cost_cents: 20
  unfinished: prorated

confidence: null                # or such as {share: 0.25, keys: [1, 2, 3, 4]}
practice_criterion: null        # or such as {accuracy: 0.7, attempts: 3}
quiz: null                      # questions on the instructions; see docs/protocols.md

language: en                    # of the texts, key names and money; de and fr are bundled too
colours: standard               # or pupillometry, or your own
fixation: {size_cm: 0.6, stays: false}
font: Arial
keys: {left: left, right: right, proceed: space, pause: p, quit: escape, confirm_quit: y}

texts: {}                       # any that you word yourself; `hazardlab check --pictures DIR` lists them all
