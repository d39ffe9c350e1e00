# yaml-language-server: $schema=sweep.schema.json
delays: 24
horizons: {from: 20, to: 400, step: 20}
grids:
  - {algorithms: [wi, wi_pardi, ucbt, ucbt_pardi, ts, ts_pardi], arms: [2, 3, 10, 15]}
  - {algorithms: opt, arms: 2}
  - {algorithms: opt, arms: 3, horizons: {from: 20, to: 200, step: 20}}
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 9. PARDI's reduction of regret
  x: horizon
