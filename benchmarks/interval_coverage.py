"""How often the 95% intervals hold the truth, on 30 problems with 16 samples each.

    python -m benchmarks.interval_coverage

Each problem's pass rate is drawn from a beta distribution with the true accuracy as its mean.
"""

import numpy as np

from thinkworth.analysis import stats

PROBLEMS, SAMPLES, ROUNDS = 30, 16, 10_000
ACCURACIES = np.arange(1, 10) / 10
CONCENTRATIONS = {"all or nothing": 0.1, "widely spread": 1, "similar problems": 10, "alike": 1e6}


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def main():
    rng = np.random.default_rng(0)
    print(f"{'true accuracy':42}", *(f"{accuracy:5.1f}" for accuracy in ACCURACIES))
    for name, concentration in CONCENTRATIONS.items():
        rows = {"accuracy": [], "difference": [], "samples as independent": []}
        for truth in ACCURACIES:
            chances = rng.beta(
                truth * concentration, (1 - truth) * concentration, (ROUNDS, PROBLEMS)
            )
            a = rng.binomial(SAMPLES, chances) / SAMPLES
            # The second run solves a tenth of the problems outright, and is the same elsewhere.
            b = rng.binomial(SAMPLES, np.where(rng.random(a.shape) < 0.1, 1, chances)) / SAMPLES
            rows["accuracy"].append(coverage(map(stats.accuracy, a.tolist()), truth))
            differences = (stats.paired(row, bound=1) for row in (b - a).tolist())
            rows["difference"].append(coverage(differences, 0.1 * (1 - truth)))
            mean = a.mean(1)
            naive = stats.Z * np.sqrt(mean * (1 - mean) / (PROBLEMS * SAMPLES))
            rows["samples as independent"].append(np.mean(np.abs(mean - truth) <= naive))
        for label, found in rows.items():
            print(f"{name + ': ' + label:42}", *(f"{100 * share:5.1f}" for share in found))


if __name__ == "__main__":
    main()
