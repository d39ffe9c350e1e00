# yaml-language-server: $schema=sweep.schema.json
# Delays with a mean of about 24 pulls, in seven shapes.
algorithms: [wi, wi_pardi, ucbt, ucbt_pardi, ts, ts_pardi]
arms: [2, 10]
delays:
  - 24
  - {poisson: 24}
  - {uniform: [0, 48]}
  - {geometric: 24}
  - {pareto: {scale: 8, shape: 1.5}}
  - {batch: 49}
  - {constant: 24, lost: 0.2}
horizons: 400
runs: 100_000
seed: 1
curves: false
figure:
  title: PARDI under random and batched delays
  x: delay
  columns: arms
