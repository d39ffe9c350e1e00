# yaml-language-server: $schema=sweep.schema.json
# Table II again, with ties broken at random and the configured prior used throughout.
arms: [2, 3, 10, 15]
horizons: 400
grids:
  - {algorithms: [wi, ucbt, ts], delays: [0, 24]}
  - {algorithms: [wi_pardi, ucbt_pardi, ts_pardi], delays: 24}
runs: 1_000_000
seed: 1
curves: false
figure:
  title: Table II under the default conventions
  kind: reduction
