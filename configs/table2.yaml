# yaml-language-server: $schema=sweep.schema.json
arms: [2, 3, 10, 15]
horizons: 400
grids:
  - {algorithms: [wi, ucbt, ts], delays: [0, 24]}
  - {algorithms: [wi_pardi, ucbt_pardi, ts_pardi], delays: 24}
runs: 1_000_000
seed: 1
conventions: paper
curves: false
figure:
  title: Table II. PARDI's reduction of regret
  kind: reduction
