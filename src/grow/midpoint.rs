//! Places a threshold between two neighbouring numbers.

/// A finite threshold with `low <= threshold < high`: the midpoint where there is one.
pub(crate) fn midpoint(low: f64, high: f64, is_time: bool) -> f64 {
    let middle = match (low.is_finite(), high.is_finite()) {
        (true, true) => low / 2.0 + high / 2.0,
        (true, false) => low,
        (false, true) => high.next_down().max(f64::MIN),
        (false, false) => 0.0,
    };
    let separates = |threshold: &f64| (low..high).contains(threshold);
    let tidy = if is_time { middle.floor() } else { short_decimal(middle) };
    [tidy, middle].into_iter().find(separates).unwrap_or(low.max(f64::MIN)) + 0.0
}

/// The decimal of at most 12 digits that `number` misses only by rounding, or else `number`.
/// The midpoint of 2.3 and 2.6 is then 2.45, as it is on paper, and not 2.4499999999999997.
fn short_decimal(number: f64) -> f64 {
    const POWERS: [f64; 23] = {
        let (mut powers, mut exponent) = ([1.0; 23], 1);
        while exponent < powers.len() {
            powers[exponent] = powers[exponent - 1] * 10.0;
            exponent += 1;
        }
        powers
    };
    let scale = POWERS[POWERS.partition_point(|power| number.abs() * power < 1e12).saturating_sub(1)];
    let decimal = ((number * scale + 0.5_f64.copysign(number)) as i64) as f64 / scale;
    if (number.next_down()..=number.next_up()).contains(&decimal) { decimal } else { number }
}

#[cfg(test)]
mod tests {
    use super::midpoint;

    #[test]
    fn a_threshold_is_finite_and_separates() {
        assert_eq!(midpoint(2.3, 2.6, false), 2.45);
        assert_eq!(midpoint(0.1, 0.2, false), 0.15);
        assert_eq!(midpoint(1.0, 1.0_f64.next_up(), false), 1.0);
        assert_eq!(midpoint(f64::MAX.next_down(), f64::MAX, false), f64::MAX.next_down());
        assert_eq!(midpoint(3.0, f64::INFINITY, false), 3.0);
        assert_eq!(midpoint(f64::NEG_INFINITY, 3.0, false), 3.0_f64.next_down());
        assert_eq!(midpoint(f64::NEG_INFINITY, f64::INFINITY, false), 0.0);
        assert_eq!(midpoint(10.0, 13.0, true), 11.0);
    }
}
