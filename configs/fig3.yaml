# yaml-language-server: $schema=sweep.schema.json
algorithms: [wi, ucbt, ts]
arms: [2, 3, 10, 15]
delays: [0, 24]
horizons: {from: 20, to: 400, step: 20}
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 3. Regret of common algorithms, with and without delay
  x: horizon
  rows: delay
  columns: arms
