# yaml-language-server: $schema=sweep.schema.json
algorithms: ucbt
rates: [0.77, 0.22]
delays: [0, 24]
horizons: 360
runs: 100_000
seed: 1
conventions: paper
figure:
  title: Fig. 2. A clinical trial with and without delay
  kind: steps
