# The tokens task of Cisek, Puskas & El-Murr (2009), answered with keys.
format_version: 1
task: tokens
name: tokens

target_distance_cm: 7           # from the central circle to each target
circle_diameter_cm: 5
field_width_cm: 28
field_height_cm: 16

baseline:                       # simple reactions, whose median is taken off each response time
  trials: 12
  shortest_wait_s: 0.8
  longest_wait_s: 2.0
  attempts: 3                   # a baseline with few or very slow answers is repeated

practice_trials: 5

blocks:
  conditions: [slow, fast, fast, slow, slow, fast, fast, slow]
  correct_per_block: 35
  max_trials_per_block: 140     # a block ends here whatever the score

sequences:
  listed: []                    # empty is random; or such as [LRRLLRLLRLLLRLL, RRRLLLRRLRRRRLR]
  shuffle: true

timing:
  jump_s: 0.2
  slow_post_jump_s: 0.17        # between jumps, once the participant has answered
  fast_post_jump_s: 0.02
  inter_trial_s: 0.5            # from the last jump to the next trial
  feedback_delay_s: 0           # these three are parts of inter_trial_s, and the gap is the rest
  feedback_s: 0.3
  fixation_s: 0
  jitter: {gap_s: 0, fixation_s: 0, feedback_delay_s: 0, feedback_s: 0}
  deadline_after_last_jump_s: 1.5

payment:
  currency: $
  base_cents: 800
  starting_bonus_cents: 0
  error_cost_cents: 0
  unfinished: prorated
  correct_gain_cents: 1

confidence: null                # or such as {share: 0.25, keys: [1, 2, 3, 4]}
practice_criterion: null        # or such as {accuracy: 0.7, attempts: 3}
quiz: null                      # questions on the instructions; see docs/protocols.md

language: en                    # of the texts, key names and money; de and fr are bundled too
colours: standard               # or pupillometry, or your own
fixation: {size_cm: 0.6, stays: false}
font: Arial
keys: {left: left, right: right, proceed: space, pause: p, quit: escape, confirm_quit: y}

texts: {}                       # any that you word yourself; `hazardlab check --pictures DIR` lists them all
