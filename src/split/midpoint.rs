//! Places a threshold between two neighbouring numbers.

use crate::Scale;

const POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};
/// A day, an hour, a minute, a second and a millisecond, in microseconds.
const TIME_UNITS: [f64; 5] = [86_400e6, 3600e6, 60e6, 1e6, 1e3];

/// The shortest number or time in the middle half of the gap from `low` to `high`, and of equally
/// short ones the nearest to the midpoint. Between two days in a row it is the first day.
pub(crate) fn short_threshold(low: f64, high: f64, scale: Scale) -> f64 {
    let (middle, reach) = (low / 2.0 + high / 2.0, high / 4.0 - low / 4.0);
    // A database may show a float32 by its shortest digits, which must stay on the same side.
    let are_single = f64::from(low as f32) == low && f64::from(high as f32) == high;
    let is_clear = |threshold: f64| !are_single || ![low, high].contains(&f64::from(threshold as f32));
    let fits = |&threshold: &f64| {
        (threshold - middle).abs() <= reach && low < threshold && threshold < high && is_clear(threshold)
    };
    let nearest = |unit: f64| (middle / unit).round() * unit;
    let short = if scale == Scale::Number {
        // The half is under ten of the smaller unit wide, so it holds one multiple of the larger at most.
        let digits = POWERS.partition_point(|power| 2.0 * reach * power < 1.0);
        let zeros = POWERS.partition_point(|&power| power <= 2.0 * reach);
        let with_digits = |digits: usize| POWERS.get(digits).map_or(f64::NAN, |power| (middle * power).round() / power);
        let with_zeros = |zeros: usize| POWERS.get(zeros).map_or(f64::NAN, |&power| nearest(power));
        let choices = match digits {
            0 => [with_zeros(zeros), with_zeros(zeros - 1)],
            _ => [with_digits(digits - 1), with_digits(digits)],
        };
        choices.into_iter().find(fits)
    } else if scale == Scale::Timestamp && low % TIME_UNITS[0] == 0.0 && high - low == TIME_UNITS[0] {
        Some(low)
    } else {
        TIME_UNITS.into_iter().map(nearest).find(fits)
    };
    short.map_or_else(|| midpoint(low, high, scale != Scale::Number), |threshold| threshold + 0.0)
}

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
    let scale = POWERS[POWERS.partition_point(|power| number.abs() * power < 1e12).saturating_sub(1)];
    let decimal = ((number * scale + 0.5_f64.copysign(number)) as i64) as f64 / scale;
    if (number.next_down()..=number.next_up()).contains(&decimal) { decimal } else { number }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_threshold_has_the_fewest_digits_that_its_gap_allows() {
        for (low, high, expected) in [
            (58.0, 59.0, 58.5),
            (58.61234, 58.8321, 58.7),
            (1.0, 3.0, 2.0),
            (-3.0, 4.0, 0.0),
            (870.0, 1250.0, 1000.0),
            (2100.0, 2460.0, 2300.0),
            (1.0, 1.0_f64.next_up(), 1.0),
            (3.0, f64::INFINITY, 3.0),
        ] {
            assert_eq!(short_threshold(low, high, Scale::Number), expected);
        }
        let [day, hour, ..] = TIME_UNITS;
        assert_eq!(short_threshold(day, 2.0 * day, Scale::Timestamp), day);
        assert_eq!(short_threshold(day, 8.2 * day, Scale::Timestamp), 5.0 * day);
        assert_eq!(short_threshold(2.3 * hour, 4.1 * hour, Scale::Time), 3.0 * hour);
    }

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
