# yaml-language-server: $schema=trial.schema.json
# The paper's motivating trial, and two harder cases. Run it with `banditctl trial`.
title: 360 patients, with outcomes 24 patients late
algorithms:
  - rpw
  - ucbt_pardi
  - ts_pardi
  - wi_pardi
  - {name: wi_pardi, burn_in: 48, floor: 0.1, label: wi_pardi(guarded)}
rates: [[0.22, 0.77], [0.22, 0.40], [0.22, 0.22]]
accrual: 2      # patients a week
follow_up: 12   # weeks
horizons: 360
runs: 20_000
seed: 1
test: {alpha: 0.05}
