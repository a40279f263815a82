//! Breaks the file's long lists into lines, which threads write and parse side by side.
//!
//! The lines are no part of the format: text with any other spacing is parsed in one piece.

use super::records::{ModelRecord, NodeLists};
use crate::{Job, Result, job};

const ENTRIES_PER_LINE: usize = 2048;

pub(super) fn write(record: &ModelRecord, job: &Job<'_>) -> Result<String> {
    let mut text = serde_json::to_string(record).expect("the model has only text keys");
    text.pop();
    for (position, tree) in record.trees.iter().enumerate() {
        text.push_str(if position == 0 { ",\"trees\":[" } else { "," });
        write_tree(tree, &mut text, job)?;
    }
    Ok(text + "]}\n")
}

fn write_tree(tree: &NodeLists, text: &mut String, job: &Job<'_>) -> Result<()> {
    let lists = tree.by_name();
    let starts = lists
        .iter()
        .flat_map(|&(name, list)| (0..list.len()).step_by(ENTRIES_PER_LINE).map(move |start| (name, list, start)));
    let lines = job::try_map(starts, |(name, list, start)| {
        job.check().map(|()| (name, list.to_json(start, ENTRIES_PER_LINE)))
    })?;
    text.reserve(lines.iter().map(|(_, line)| line.len() + 24).sum());
    let mut separator = "{\n\"";
    for list in lines.chunk_by(|a, b| a.0 == b.0) {
        text.extend([separator, list[0].0, "\":"]);
        separator = ",\n\"";
        if let [(_, whole)] = list {
            text.push_str(whole);
            continue;
        }
        for (position, (_, line)) in list.iter().enumerate() {
            job.check()?;
            text.extend([if position == 0 { "[\n" } else { ",\n" }, &line[1..line.len() - 1]]);
        }
        text.push_str("\n]");
    }
    text.push_str("\n}");
    Ok(())
}

/// A line of a long list, without its last comma.
struct Line<'t> {
    /// The line that opens the list, such as `"gain":[`.
    opening: &'t [u8],
    entries: &'t [u8],
}

/// The text with its long lists emptied, and their lines; `None` unless it is spaced as [`write`] does it.
fn split(text: &[u8]) -> Option<(Vec<u8>, Vec<Line<'_>>)> {
    let mut start = 0;
    let mut unread = memchr::memchr_iter(b'\n', text).map(|end| &text[std::mem::replace(&mut start, end + 1)..end]);
    let (mut outline, mut lines) = (Vec::new(), Vec::new());
    while let Some(opening) = unread.next() {
        outline.extend_from_slice(opening);
        outline.push(b'\n');
        let mut is_open = opening.starts_with(b"\"") && opening.ends_with(b"\":[");
        while is_open {
            let line = unread.next()?;
            let entries = line.strip_suffix(b",").unwrap_or(line);
            is_open = entries.len() < line.len();
            // A line that could close its list, or that holds no entry, would not mean the same alone.
            if !matches!(entries.first()?, b'-' | b'0'..=b'9') || memchr::memchr(b']', entries).is_some() {
                return None;
            }
            lines.push(Line { opening, entries });
            if !is_open {
                outline.extend_from_slice(unread.next().filter(|closing| closing.starts_with(b"]"))?);
                outline.push(b'\n');
            }
        }
    }
    outline.extend_from_slice(&text[start..]);
    Some((outline, lines)).filter(|(_, lines)| !lines.is_empty())
}

/// The model in `text`, or `None` if it has other spacing, or a fault that parsing it whole will name.
pub(super) fn parse(
    text: &[u8],
    parse_outline: fn(&[u8]) -> Result<ModelRecord, String>,
    job: &Job<'_>,
) -> Result<Option<ModelRecord>> {
    let Some((outline, lines)) = split(text) else { return Ok(None) };
    let parse_line = |Line { opening, entries }| {
        job.check().ok()?;
        serde_json::from_slice::<NodeLists>(&[b"{", opening, entries, b"]}"].concat()).ok()
    };
    let (record, parts) = job::join(|| parse_outline(&outline).ok(), || job::map(lines, parse_line));
    job.check()?;
    let Some((mut record, parts)) = record.zip(parts.into_iter().collect::<Option<Vec<_>>>()) else { return Ok(None) };
    // The lines do not say which tree they belong to.
    let [tree] = &mut record.trees[..] else { return Ok(None) };
    tree.extend(&parts);
    Ok(Some(record))
}
