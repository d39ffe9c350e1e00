# yaml-language-server: $schema=sweep.schema.json
# The games of Fig. 5, and those of Table III that need its three 67 GB tables. `make paper` plays them together
# first, so that each table is streamed once, and both then find them among the checkpoints.
algorithms: opt
priors: [[1, 1], [3, 7], [7, 7]]
delays: [0, 5, 10, 24]
grids:
  - {arms: 2, horizons: {from: 20, to: 400, step: 20}}
  - {arms: 3, horizons: {from: 20, to: 180, step: 20}}
  - {arms: 3, horizons: 200, delays: 0}
  - {arms: 3, horizons: 200, delays: [5, 10, 24], runs: 1_000_000}
runs: 100_000
seed: 1
conventions: paper
baseline: opt
curves: false
