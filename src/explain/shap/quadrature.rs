//! Gauss-Legendre quadrature on [0, 1]: `n` points integrate a polynomial of degree `2n - 1` exactly.

/// The Legendre polynomial of `degree` at `x`, and its slope.
fn legendre(degree: usize, x: f64) -> (f64, f64) {
    let (mut lower, mut value) = (1.0, x);
    for order in (2..=degree).map(|order| order as f64) {
        (lower, value) = (value, ((2.0 * order - 1.0) * x * value - (order - 1.0) * lower) / order);
    }
    (value, degree as f64 * (x * value - lower) / (x * x - 1.0))
}

/// Each of `n` points, all strictly between 0 and 1, with its weight.
pub(super) fn gauss_legendre(n: usize) -> Vec<(f64, f64)> {
    let point = |index: usize| {
        // From this first guess, Newton's method reaches the root to the last bit in a few steps.
        let mut root = libm::cos(std::f64::consts::PI * (index as f64 + 0.75) / (n as f64 + 0.5));
        for _ in 0..6 {
            let (value, slope) = legendre(n, root);
            root -= value / slope;
        }
        ((1.0 - root) / 2.0, 1.0 / ((1.0 - root * root) * legendre(n, root).1.powi(2)))
    };
    (0..n).map(point).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_power_up_to_the_promised_degree_is_integrated_exactly() {
        for n in [1, 2, 3, 10, 101] {
            let points = gauss_legendre(n);
            for power in 0..2 * n as i32 {
                let integral: f64 = points.iter().map(|(t, weight)| weight * t.powi(power)).sum();
                assert!((integral - 1.0 / f64::from(power + 1)).abs() < 1e-14, "{n} points, power {power}");
            }
        }
    }
}
