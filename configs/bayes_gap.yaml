# yaml-language-server: $schema=sweep.schema.json
# How far Equation (2) and wi_pardi are from the true optimum under delay, with no sampling error.
algorithms: [bayes, opt, wi_pardi]
arms: 2
delays: [2, 5, 8]
horizons: {from: 10, to: 80, step: 10}
method: exact
baseline: bayes
curves: false
figure:
  title: The gap to the Bayes-optimal policy
  y: difference
