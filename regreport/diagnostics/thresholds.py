"""Every limit that turns a measure into a verdict or into advice. docs/checks.md gives the reasons."""

# How sure: p-values, after allowing for all that was tried.
CERTAIN, SURE, LIKELY, SUGGESTIVE = 0.001, 0.01, 0.05, 0.1

# A standard error, over what it should be or the reverse. At the first, a 5% test errs 9% of the time.
NOTICED_RATIO, ERROR_RATIO = 1.15, 1.25
UNIT_RATIO = 1.1  # is enough where whole groups were compared
NEEDLESS_RATIO = 1.4  # too large
HAC_SHORTFALL = 1.5  # these run somewhat small even where they serve

# The response, in shares of the rows: at a limit, predicted beyond it, or with a range that passes it.
SMALL_PILE, LARGE_PILE, OVERRUN, IMPOSSIBLE = 0.03, 0.25, 0.05, 0.1
EXTRA_ZEROS = 0.05
ZERO_PART_AIC, ZERO_PART_GAIN = 10.0, 0.01  # by which a model of the zeros is surely better; and for each row
AVERAGE_MISS = 0.25  # of the rows' own mean, by which a mixed model's population may differ from it
LEANING_MODES = 0.2  # on the scale of the link, from which Laplace's approximation is rough

# A missed pattern, in residual standard deviations or log-odds; less where a transform implies it.
CURVE_SIZE, IMPLIED_CURVE_SIZE = 0.22, 0.15
BENT_TREND = 0.6  # of a quadratic in time, beside errors that run on
LOG_CURVE_SIZE = 0.3  # in the logarithm of a mean
UNEQUAL_ODDS = 0.15  # in log-odds, between the thresholds of ordered classes
LEFT_OUT_SHARE, LEFT_OUT_LOG_ODDS = 0.02, 0.2  # that a column outside the formula would explain

# The errors.
SPREAD_RATIO = 1.5  # of the widest fifth of the rows to the narrowest
TOO_MUCH_VARIANCE, TOO_LITTLE_VARIANCE = 1.3, 0.5  # of what the family assumes
SKEWNESS = 0.75
HEAVY_DEGREES, HEAVY_MIDDLE = (4.0, 6.0), 0.57  # of a t fit; the second needs this share in a 50% range
NOISE_RATIO = 1.06  # σ with outliers over σ without
SHIFT_IN_ERRORS, SHIFT_SHARE, SHIFT_IN_NOISE = 1.0, 0.1, 0.05  # all three, for an estimate to have moved
HIGH_LEVERAGE, HIGH_COOKS = 0.5, 0.5

# Correlations of errors.
SERIAL_RHO, SEASONAL_RHO, SHARED_MOMENT = 0.2, 0.3, 0.1
REPEATS_RHO, PLAIN_RHO = 0.3, 0.5  # from which groups are a unit, and a few groups need their own levels
FEW_GROUPS, MANY_GROUPS, MANY_CLUSTERS = 8, 12, 50

# Probabilities: the mean gap, or its share of a rare class's rate.
LARGE_GAP, LARGE_GAP_SHARE = 0.03, 0.2

# Censored responses.
DOUBTED = 0.05  # the level from which a drift is worth a note
DRIFT_LEVEL = 0.025  # in place of SURE: the test has little power, and its repairs assume less than the model
HAZARD_DRIFT = 0.35  # in the logarithm of a hazard ratio, from the earlier half of the events to the later
SLIGHT_EVENT_GAIN = 0.005  # in log density for each event: that of mending hazards which are off by a tenth
# Between the assumed distribution and the residuals' own; or its share of a rare event's rate.
CURVE_GAP, RARE_GAP_SHARE = 0.05, 0.1
RIVAL_GAIN = 4.6  # in log-likelihood. A wrong distribution gains this on the right one under 1% of the time

# The design.
NOTED_INFLATION, SEVERE_INFLATION = 5.0, 50.0
USELESS_WIDTH = 0.25  # half an interval, in the response's standard deviations for one of the predictor
ROWS_PER_TERM, FEW_ROWS, FEW_CLUSTERS, LEAST_EVENTS = 10, 30, 20, 4
LEAST_EVENTS_PER_TERM = 2
LEAST_CARRIERS, FEW_CARRIERS = 2.0, 4.0  # the clusters that, in effect, carry a comparison
MANY_LOST = 0.1  # of the rows: fewer can move a conclusion only if they are extreme
LOST_SIZE = 0.1  # the standard deviations from which lost rows differ from the rest
PILED_AT_EDGE = 0.2  # of imputed values, at the least or the greatest that was observed
BEYOND_REACH = 0.05  # of the gaps in a curve's column, with a response beyond that of every other row

# First-stage F: Staiger and Stock's rule, and Montiel Olea and Pflueger's limit for a bias of a tenth.
WEAK_F, MODEST_F = 10.0, 23.0
HEAVY_SHARE, DECIDING_SHARE = 0.5, 0.8  # of an estimate's variance, from one unit

# A quantile. Rows beyond it: at least, enough, and for each coefficient the same two.
LEAST_IN_TAIL, FEW_IN_TAIL, TAIL_PER_TERM = 2, 20, (2, 5)
SHARE_MISS = 0.25  # of the share that should lie beyond it
MANY_TIES = (0.05, 0.2)  # of the rows, exactly on the line: for a note, and for a failure

# Advice. Gains are in log density for each row.
SLIGHT_GAIN, CLEAR_GAIN, WEIGHTS_GAIN = 0.02, 0.1, 0.15
MOST_TERMS, MOST_STEPS = 2, 3
LATER_SIZE, LARGE_SIZE = 0.3, 0.45  # of a second term; of one that need not end the fault
MEANS_MISS = 0.1  # of the mean, in some part of the rows
MUCH_WORSE, WILD = 1.25, 2.0  # a held-out error over the user's model's
ROWS_FOR_TAILS = 60  # with fewer, under three rows lie beyond a 95% range
LARGE_SHIFT = 0.15  # of an answer
