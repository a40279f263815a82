//! Orange's `.tab`: delimited text with a row of types and a row of flags below the names.

use super::hints::Hints;

/// The words of each row. Each also stands as its first letter.
const TYPES: [&str; 5] = ["continuous", "discrete", "string", "text", "time"];
const FLAGS: [&str; 4] = ["class", "meta", "ignore", "weight"];

fn is_one_of(words: &[&str], text: &str) -> bool {
    words.iter().any(|word| text == *word || text == &word[..1])
}

/// What the two rows below the names declare, if they are Orange's. Rows may be cut short.
pub(super) fn declarations(types: &[&str], flags: &[&str], is_named_tab: bool) -> Option<Vec<Hints>> {
    // A type may also be the list of a column's categories.
    let n_types = types.iter().filter(|cell| cell.is_empty() || is_one_of(&TYPES, cell) || cell.contains(' ')).count();
    let is_flag = |word: &str| is_one_of(&FLAGS, word) || word.contains('=');
    let are_flags = flags.iter().flat_map(|cell| cell.split_whitespace()).all(is_flag);
    // Rows of data may hold single letters too, and so may be blank in a file of another name.
    let has_flag_word = flags.iter().any(|cell| FLAGS.contains(cell));
    let has_type_word = types.iter().any(|cell| TYPES[..2].contains(cell));
    let has_gap = flags.len() < types.len() || flags.contains(&"");
    let has_type = types.iter().any(|cell| is_one_of(&TYPES, cell));
    let is_clear = match has_flag_word {
        // A column that was added by hand may have anything in these rows.
        true => (are_flags && n_types == types.len()) || (is_named_tab && has_type && n_types * 2 > types.len()),
        false => are_flags && n_types == types.len() && has_gap && (has_type_word || (is_named_tab && has_type)),
    };
    let declare = |(position, kind): (usize, &&str)| {
        let mut words = flags.get(position).unwrap_or(&"").split_whitespace();
        let declared = match *kind {
            "c" | "continuous" => Hints::numbers(),
            "s" | "string" | "text" => Hints::text(),
            "d" | "discrete" => Hints::categories(),
            list if list.contains(' ') => Hints::listed(),
            _ => Hints::default(),
        };
        Hints { is_aside: words.any(|word| is_one_of(&FLAGS[1..], word)), ..declared }
    };
    is_clear.then(|| types.iter().enumerate().map(declare).collect())
}
