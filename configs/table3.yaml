# yaml-language-server: $schema=sweep.schema.json
algorithms: [opt, wi_pardi]
arms: [2, 3]
priors: [[1, 1], [3, 7], [7, 7]]
delays: [5, 10, 24]
horizons: 200
runs: 1_000_000
seed: 1
conventions: paper
baseline: opt
curves: false
figure:
  title: Table III. wi_pardi is nearly optimal
  kind: table
