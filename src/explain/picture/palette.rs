//! Colours that suit colour-blind readers, and both light and dark pages.

/// Okabe and Ito's colours, then others for tables with many classes. There, and where they
/// repeat, the name beside each swatch tells classes apart.
const CLASS_COLOURS: [u32; 20] = [
    0xe69f00, 0x0072b2, 0x009e73, 0xcc79a7, 0x56b4e9, 0xd55e00, 0xe0d030, 0x882255, 0x999933, 0x6655bb, 0x44aa99,
    0x8c6d4f, 0x117733, 0xee8866, 0xaa4499, 0xbbcc33, 0x336677, 0xffaabb, 0xddcc77, 0xcc3344,
];
const N_CLEAREST: usize = 7;
/// From blue through grey to orange, the axis that colour blindness spares.
const RAMP: [u32; 4] = [0x0072b2, 0x7fb2d0, 0xe6b450, 0xd55e00];

/// Red, green and blue, a byte each.
#[derive(Clone, Copy)]
pub(super) struct Colour(u32);

impl Colour {
    /// For classes too rare at a node to be listed.
    pub(super) const OTHERS: Self = Self(0x9aa3ad);

    /// A colour for each class. If there are many, the clearest go to those with the most `rows`.
    pub(super) fn of_classes(rows: &[f64]) -> Vec<Self> {
        let (mut order, mut colours) = (Vec::from_iter(0..rows.len()), vec![Self::OTHERS; rows.len()]);
        if rows.len() > N_CLEAREST {
            order.sort_by(|&a, &b| rows[b].total_cmp(&rows[a]));
        }
        order.into_iter().zip(CLASS_COLOURS.into_iter().cycle()).for_each(|(class, rgb)| colours[class] = Self(rgb));
        colours
    }

    /// The colour at a position from 0 to 1 in the range of values.
    pub(super) fn of_value(position: f64) -> Self {
        let scaled = position * (RAMP.len() - 1) as f64;
        let stop = (scaled as usize).min(RAMP.len() - 2);
        Self(RAMP[stop]).mix(Self(RAMP[stop + 1]), scaled - stop as f64)
    }

    /// A pale version, for black text to sit on.
    pub(super) fn tint(self) -> Self {
        self.mix(Self(0xffffff), 0.7)
    }

    /// The six hexadecimal digits that follow `#`.
    pub(super) fn digits(self) -> impl Iterator<Item = char> {
        (0..6).rev().filter_map(move |place| char::from_digit(self.0 >> (4 * place) & 15, 16))
    }

    fn mix(self, other: Self, share: f64) -> Self {
        let (from, to) = (self.0.to_be_bytes(), other.0.to_be_bytes());
        let channel = |i: usize| (f64::from(from[i]) * (1.0 - share) + f64::from(to[i]) * share).round() as u8;
        Self(u32::from_be_bytes(std::array::from_fn(channel)))
    }
}
