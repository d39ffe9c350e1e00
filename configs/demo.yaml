# yaml-language-server: $schema=sweep.schema.json
# A first sweep: three algorithms with and without PARDI, and the optimal policy.
algorithms: [wi, wi_pardi, ucbt, ucbt_pardi, ts, ts_pardi, opt]
arms: 2
delays: [0, 5, 10, 24]
horizons: 100
runs: 50_000
seed: 1
figure:
  title: What a delay costs, and what PARDI wins back
