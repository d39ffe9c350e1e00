# yaml-language-server: $schema=sweep.schema.json
algorithms: opt
priors: [[1, 1], [3, 7], [7, 7]]
delays: [0, 5, 10, 24]
grids:
  - {arms: 2, horizons: {from: 20, to: 400, step: 20}}
  - {arms: 3, horizons: {from: 20, to: 200, step: 20}}
runs: 100_000
seed: 1
conventions: paper
curves: false
figure:
  title: Fig. 5. Regret of the optimal policy under delay
  x: horizon
  rows: arms
  columns: prior
