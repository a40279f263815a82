//! A pessimistic estimate of a leaf's errors.

use crate::stats::Summary;

/// The weight outside the heaviest class.
pub(super) fn errors(weights: impl Iterator<Item = f64>) -> f64 {
    let (total, largest) = weights.fold((0.0, 0.0), |(total, largest), weight| (total + weight, weight.max(largest)));
    total - largest
}

/// The upper confidence limit on a leaf's errors.
#[derive(Clone, Copy)]
pub(super) struct Pessimist {
    confidence: f64,
    /// The normal quantile above which `confidence` of the mass lies.
    z: f64,
}

impl Pessimist {
    pub(super) fn new(confidence: f64) -> Self {
        let halve = |(low, high): (f64, f64), _| {
            let z = (low + high) / 2.0;
            if libm::erfc(z / std::f64::consts::SQRT_2) / 2.0 > confidence { (z, high) } else { (low, z) }
        };
        Self { confidence, z: (0..64).fold((0.0, 40.0), halve).0 }
    }

    fn added(self, weight: f64, errors: f64) -> f64 {
        if errors < 1.0 {
            let at_zero = weight * (1.0 - libm::pow(self.confidence, 1.0 / weight));
            return at_zero + errors * (self.added(weight, 1.0) - at_zero);
        }
        if errors + 0.5 >= weight {
            return (weight - errors).max(0.0);
        }
        let (rate, spread) = ((errors + 0.5) / weight, self.z * self.z / weight);
        let margin = self.z * (rate * (1.0 - rate) / weight + spread / (4.0 * weight)).sqrt();
        weight * (rate + spread / 2.0 + margin) / (1.0 + spread) - errors
    }

    pub(super) fn estimate(self, summary: &Summary) -> f64 {
        let errors = errors(summary.counts.iter().map(|&(_, weight)| weight));
        errors + self.added(summary.weight(), errors)
    }
}

#[cfg(test)]
mod tests {
    use super::Pessimist;

    #[test]
    fn estimates_match_the_published_formula() {
        for (weight, errors, expected) in
            [(1.0, 0.0, 0.75), (6.0, 0.0, 1.2378), (16.0, 1.0, 2.4757), (14.0, 5.0, 6.7611), (100.0, 10.0, 12.7496)]
        {
            assert!((errors + Pessimist::new(0.25).added(weight, errors) - expected).abs() < 5e-5);
        }
    }
}
