//! Gives text one kind of line end, and remembers the file's own for cells that are copied out.

#[derive(Default)]
pub(super) struct LineEnds {
    /// Each line at which the file changes its kind of end, and the new kind. It starts as `\n`.
    changes: Vec<(usize, &'static str)>,
    /// A last `\r`, which waits for the next text to show whether `\n` follows it.
    holds_return: bool,
}

impl LineEnds {
    fn at(&self, line: usize) -> &'static str {
        let before = &self.changes[..self.changes.partition_point(|&(first, _)| first <= line)];
        before.last().map_or("\n", |&(_, end)| end)
    }

    /// Makes every line end of `text` from `start` on a `\n`. `line` gives the number of the line there.
    pub(super) fn unify(&mut self, text: &mut String, start: usize, is_last: bool, line: impl Fn(&str) -> usize) {
        let mut current = self.at(usize::MAX);
        if current == "\n" && !self.holds_return && memchr::memchr(b'\r', &text.as_bytes()[start..]).is_none() {
            return;
        }
        let mut fresh = text.split_off(start);
        if self.holds_return {
            fresh.insert(0, '\r');
        }
        self.holds_return = !is_last && fresh.ends_with('\r');
        let (mut rest, mut line) = (&fresh[..fresh.len() - usize::from(self.holds_return)], line(text));
        while let Some(length) = memchr::memchr2(b'\r', b'\n', rest.as_bytes()) {
            let end = match &rest.as_bytes()[length..] {
                [b'\r', b'\n', ..] => "\r\n",
                [b'\r', ..] => "\r",
                _ => "\n",
            };
            if end != current {
                self.changes.push((line, end));
            }
            text.push_str(&rest[..length]);
            text.push('\n');
            (rest, line, current) = (&rest[length + end.len()..], line + 1, end);
        }
        text.push_str(rest);
    }

    /// Lets go of what is known about the lines before `line`.
    pub(super) fn forget_before(&mut self, line: usize) {
        let n_past = self.changes.partition_point(|&(first, _)| first <= line);
        self.changes.drain(..n_past.saturating_sub(1));
    }

    pub(super) fn were_changed(&self) -> bool {
        !self.changes.is_empty()
    }

    /// `cell`, which starts on `line`, with the line ends that it has in the file.
    pub(super) fn restored(&self, cell: &str, line: usize) -> String {
        let lines = cell.split_inclusive('\n').zip(line..);
        lines.map(|(text, line)| text.replace('\n', self.at(line))).collect()
    }
}
