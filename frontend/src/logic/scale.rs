//! The value axis of a chart.

/// The round number at the top of an axis that reaches `largest`. Its half is a whole number too.
pub fn axis_top(largest: i64) -> i64 {
    let mut magnitude = 1_i64;
    loop {
        for step in [2, 4, 6, 8, 10] {
            if magnitude.saturating_mul(step) >= largest {
                return magnitude.saturating_mul(step);
            }
        }
        magnitude *= 10;
    }
}

/// `part` of `whole` in thousandths, from 0 to 1000. Only nothing gives 0.
pub fn permille(part: i64, whole: i64) -> i64 {
    if part <= 0 || whole <= 0 {
        return 0;
    }
    ((part as f64 * 1000.0 / whole as f64) as i64).clamp(1, 1000)
}

/// `part` of `whole` as a CSS length.
pub fn css_percent(part: i64, whole: i64) -> String {
    let share = permille(part, whole);
    format!("{}.{}%", share / 10, share % 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axes_end_on_round_numbers() {
        assert_eq!([0, 3, 10, 11, 450, i64::MAX].map(axis_top), [2, 4, 10, 20, 600, i64::MAX]);
    }

    #[test]
    fn a_small_share_is_still_drawn() {
        assert_eq!(
            [css_percent(0, 0), css_percent(1, 1 << 40), css_percent(1, 3)],
            ["0.0%", "0.1%", "33.3%"]
        );
    }
}
