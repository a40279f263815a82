//! Tells names of several words apart, in a table whose columns are lined up with spaces.

use std::ops::Range;

/// Where each word of a line lies, in characters.
fn words(line: &str) -> Vec<Range<usize>> {
    let mut start = 0;
    let place = |word: &str| {
        let range = start..start + word.chars().count();
        start = range.end + 1;
        range
    };
    line.split(char::is_whitespace).map(place).filter(|range| !range.is_empty()).collect()
}

/// One name from `line` for each word of `row`, which lies below it, if the layout shows where the names part.
pub(super) fn names(line: &str, row: &str) -> Option<Vec<String>> {
    let (words, cells, chars) = (words(line), words(row), Vec::from_iter(line.chars()));
    // Each rule says whether two neighbouring words belong to different names. They part at every space, at
    // wide gaps, where cells end (in columns set to the right), or where cells start.
    let rules: [&dyn Fn(usize, usize) -> bool; 4] = [
        &|_, _| true,
        &|end, start| start - end > 1,
        &|end, _| cells.binary_search_by_key(&end, |cell| cell.end).is_ok_and(|cell| cell + 1 < cells.len()),
        &|_, start| cells.binary_search_by_key(&start, |cell| cell.start).is_ok_and(|cell| cell > 0),
    ];
    rules.into_iter().find_map(|are_apart| {
        let names = words.chunk_by(|left, right| !are_apart(left.end, right.start));
        let names = Vec::from_iter(names.map(|name| chars[name[0].start..name[name.len() - 1].end].iter().collect()));
        (names.len() == cells.len()).then_some(names)
    })
}
