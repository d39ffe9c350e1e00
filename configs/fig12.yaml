# yaml-language-server: $schema=sweep.schema.json
arms: [2, 3, 10, 15]
horizons: {from: 20, to: 400, step: 20}
grids:
  - {algorithms: [wi, ucbt, ts], delays: [0, 5, 10, 24]}
  - {algorithms: [wi_pardi, ucbt_pardi, ts_pardi], delays: [5, 10, 24]}
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 12. PARDI at several delays
  x: horizon
  pages: family
  columns: arms
