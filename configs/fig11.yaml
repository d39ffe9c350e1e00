# yaml-language-server: $schema=sweep.schema.json
algorithms: [wi, wi_pardi]
arms: {from: 2, to: 25}
priors: [[1, 1], [3, 7], [7, 7]]
delays: [0, 5, 10, 24]
horizons: 200
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 11. Regret against the number of arms
  x: arms
  rows: prior
  columns: delay
