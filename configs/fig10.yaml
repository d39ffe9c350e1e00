# yaml-language-server: $schema=sweep.schema.json
algorithms: [wi, wi_pardi]
arms: [2, 3, 10, 15]
priors: [[1, 1], [3, 7], [7, 7]]
delays: {from: 0, to: 24}
horizons: 200
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 10. Regret against delay
  x: delay
  rows: prior
  columns: arms
