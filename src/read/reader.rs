//! Reads a text file whole, or in batches of constant size.

mod doubts;

use std::cell::OnceCell;

use hashbrown::{HashMap, HashSet};

use super::conventions::Conventions;
use super::gather::{Gathered, gather};
use super::grid::{Grid, Lines};
use super::hints::Hints;
use super::kept::as_written;
use super::rows::{Layout, Rows};
use super::text::BLOCK_BYTES;
use super::totals::Tail;
use super::typing::{Typed, Typing};
use super::{Decimal, Input, ReadOptions, Role, counted, quoted};
use crate::show::show_name;
use crate::tree::TargetKind;
use crate::{Column, Error, Job, Model, Result, Table, job};

const MAX_LISTED_COLUMNS: usize = 6;

/// Some consecutive rows of a file.
pub struct Batch {
    /// The columns, each read in its role.
    pub table: Table<'static>,
    /// The columns that were asked for as they are written.
    pub kept: Vec<Column<'static>>,
}

struct Field {
    name: String,
    has_name: bool,
    role: Role,
    declared: Hints,
    may_be_ambiguous: bool,
    ambiguity: Option<String>,
    swapped: Option<bool>,
    marker_counts: Vec<usize>,
}

/// An open text file. Say what its columns are for, then read it once.
pub struct Reader {
    input: Input,
    options: ReadOptions,
    expected: Vec<String>,
    rows: Rows,
    fields: Vec<Field>,
    positions: HashMap<String, usize>,
    conventions: Conventions,
    /// The caller's own missing markers.
    given_markers: Vec<String>,
    /// The rows that were read last.
    lines: Lines,
    tail: Tail,
    is_started: bool,
    is_scoring: bool,
    has_shown_guess: bool,
    n_empty: usize,
    warnings: Vec<String>,
}

fn in_file(input: &Input, error: Error) -> Error {
    match error {
        Error::Data(problem) => Error::Data(format!(
            "{}{} {problem}",
            show_name(&input.name.to_string_lossy()),
            if problem.starts_with("line ") { "," } else { ":" }
        )),
        other => other,
    }
}

impl Reader {
    /// Reads up to the first row of data. `expected` holds column names that the caller will ask
    /// for: they help to find the header, and match a name there in any letter case.
    pub fn open(mut input: Input, mut options: ReadOptions, expected: &[String], job: &Job<'_>) -> Result<Self> {
        let mut rows = Rows::open(&mut input, &options, expected, job).map_err(|error| in_file(&input, error))?;
        let mut declarations = std::mem::take(&mut rows.declared).into_iter();
        let asked_for: HashSet<&String> = expected.iter().collect();
        let field = |(position, name): (usize, &String)| {
            let mut declared = declarations.next().unwrap_or_default();
            declared.is_aside = declared.is_aside && !asked_for.contains(name);
            Field {
                name: if name.is_empty() { format!("x{position}") } else { name.clone() },
                has_name: !name.is_empty(),
                role: if declared.is_aside { Role::Skipped } else { declared.role.clone() },
                declared,
                may_be_ambiguous: false,
                ambiguity: None,
                swapped: None,
                marker_counts: Vec::new(),
            }
        };
        let fields: Vec<Field> = rows.names.iter().enumerate().map(field).collect();
        let given_markers = options.missing_values.clone().unwrap_or_default();
        match (&rows.layout, &mut options.missing_values) {
            (Layout::Arff(arff), markers) => {
                markers.get_or_insert_default().push(String::new());
                options.decimal = Some(Decimal::Point);
                options.date_order = options.date_order.or(arff.date_order);
            }
            (Layout::Json(_), Some(markers)) => markers.push(String::new()),
            _ => {}
        }
        let passed_over = |line| format!("line {line} looks like a row of units, and was passed over; delete it if so");
        let has_semicolons = matches!(&rows.layout, Layout::Delimited(layout) if layout.dialect.delimiter == b';');
        Ok(Self {
            conventions: Conventions::new(&options, has_semicolons),
            positions: fields.iter().map(|field| field.name.clone()).zip(0..).collect(),
            expected: expected.to_vec(),
            lines: Lines::default(),
            tail: Tail::default(),
            is_started: false,
            is_scoring: false,
            has_shown_guess: false,
            n_empty: 0,
            warnings: Vec::from_iter(rows.units_line.map(passed_over)),
            given_markers,
            input,
            options,
            rows,
            fields,
        })
    }

    /// The columns' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.iter().map(|field| field.name.as_str())
    }

    /// Says what a column is read as. It does nothing if there is no such column.
    pub fn set_role(&mut self, name: &str, role: Role) {
        if let Some(&position) = self.positions.get(name) {
            self.fields[position].role = role;
        }
    }

    /// Says what a worksheet knew before it became text: the positions of the columns that store numbers
    /// as text, and the errors of failed formulas, which are missing values.
    pub fn describe_sheet(&mut self, text_columns: &[usize], errors: &[String]) {
        for &position in text_columns {
            if let Some(field) = self.fields.get_mut(position) {
                field.declared.is_text = true;
            }
        }
        self.conventions.markers.extend_from_slice(errors);
    }

    /// Reads only the columns that `model` tests, or with `all_features` all that it was trained on,
    /// each with the type that it had then. `target` names a column of true labels to read too.
    pub fn use_tree(&mut self, model: &Model, all_features: bool, target: Option<&str>) {
        self.is_scoring = true;
        self.conventions.fall_back_on(model, &self.options);
        self.fields.iter_mut().for_each(|field| field.role = Role::Skipped);
        for (index, feature) in model.features().iter().enumerate() {
            let role = match (model.used_features().binary_search(&index).is_ok(), feature.scale()) {
                (false, _) if !all_features => continue,
                (_, Some(scale)) => Role::Ordered(scale),
                (true, None) => Role::known(feature.categories()),
                (false, None) => Role::Categorical,
            };
            self.set_role(&feature.name, role);
        }
        if let Some(target) = target {
            let role = match model.target() {
                TargetKind::Classes(classes) => Role::known(classes.values()),
                TargetKind::Number => Role::Ordered(crate::Scale::Number),
            };
            self.set_role(target, role);
        }
    }

    /// Reads all rows. A column that is ambiguous fails, with the reason, only when it is used.
    pub fn read_all(&mut self, job: &Job<'_>) -> Result<Table<'static>> {
        // A stream cannot be read twice, so no column of one may count on being numbers.
        let is_stream = self.input.size.is_none();
        let mut columns = self.start_columns();
        columns
            .iter_mut()
            .filter(|cells| is_stream && matches!(cells, Gathered::Numbers(..)))
            .for_each(|cells| *cells = Gathered::texts());
        job.expect(self.input.size.unwrap_or(0));
        let table = job.run(self.input.size.map_or(usize::MAX, |size| size / 2), || {
            self.gather_all(&mut columns, job)?;
            let fresh = |cells: &Gathered| {
                if matches!(cells, Gathered::Spoiled) { Gathered::texts() } else { Gathered::Nothing }
            };
            if columns.iter().any(|cells| matches!(cells, Gathered::Spoiled)) {
                let (mut again, n_rows): (Vec<_>, _) = (columns.iter().map(fresh).collect(), self.lines.n_rows);
                let rows = Rows::open(&mut self.input, &self.options, &self.expected, job)?;
                let is_same = std::mem::replace(&mut self.rows, rows).names == self.rows.names;
                job.expect(self.input.size.unwrap_or(0));
                if !is_same || self.gather_all(&mut again, job)? != n_rows {
                    return Err(Error::Data("the file changed while it was read; try again".into()));
                }
                columns
                    .iter_mut()
                    .zip(again)
                    .filter(|(cells, _)| matches!(cells, Gathered::Spoiled))
                    .for_each(|(cells, new)| *cells = new);
            }
            self.finish(columns, job)
        });
        table.map_err(|error| in_file(&self.input, error))
    }

    /// The next rows, with the columns named in `keep` also as text. The first batch may be empty.
    pub fn next_batch(&mut self, keep: &[String], job: &Job<'_>) -> Result<Option<Batch>> {
        self.read_batch(keep, job).map_err(|error| in_file(&self.input, error))
    }

    fn read_batch(&mut self, keep: &[String], job: &Job<'_>) -> Result<Option<Batch>> {
        if self.positions.len() < self.fields.len()
            && let Some(name) = keep.iter().find(|&name| self.names().filter(|other| other == name).count() > 1)
        {
            return Err(Error::column(name, "the name is used twice; rename or drop one of the two"));
        }
        // On the calling thread, where a wait for a pipe can be interrupted.
        let blocks = self.rows.layout.next_wave(&mut self.rows.text)?;
        if blocks.is_empty() && self.is_started {
            return self.check_last_row().map(|()| None);
        }
        job.run(blocks.len() * BLOCK_BYTES / 4, || {
            let grids = self.rows.layout.parse(blocks)?;
            self.observe(&grids);
            let mut columns = self.start_columns();
            gather(&mut columns, &grids, &self.conventions, false);
            self.lines = Lines::default();
            self.lines.extend(&grids);
            let table = self.finish(columns, job)?;
            let (layout, line_ends) = (&self.rows.layout, &self.rows.text.line_ends);
            let kept = job::try_map(keep, |name| {
                let &position = self.positions.get(name).ok_or_else(|| table.no_such_column(name))?;
                Ok(Column::from_chunks(
                    name,
                    [crate::Chunk::from_arrow(&as_written(&grids, position, layout, line_ends))],
                ))
            })?;
            self.tail.extend(grids);
            if self.rows.text.is_done() {
                self.check_last_row()?;
            }
            Ok(Some(Batch { table, kept }))
        })
    }

    fn start_columns(&self) -> Vec<Gathered> {
        self.fields.iter().map(|field| Gathered::new(&field.role, &field.declared, &self.conventions)).collect()
    }

    fn observe(&mut self, grids: &[Grid]) {
        if self.rows.text.is_guessed && !self.has_shown_guess {
            self.show_guess(grids);
        }
        self.n_empty += grids.iter().map(|grid| grid.n_empty).sum::<usize>();
        if let (false, Some(first)) = (std::mem::replace(&mut self.is_started, true), grids.first()) {
            self.conventions.observe(first, self.fields.len());
        }
    }

    /// Adds every row to `columns`, and returns how many there are.
    fn gather_all(&mut self, columns: &mut [Gathered], job: &Job<'_>) -> Result<usize> {
        (self.lines, self.tail, self.n_empty) = (Lines::default(), Tail::default(), 0);
        let (mut blocks, mut bytes_done) = (self.rows.layout.next_wave(&mut self.rows.text)?, 0);
        while !blocks.is_empty() {
            job.check()?;
            let grids = self.rows.layout.parse(blocks)?;
            self.observe(&grids);
            let (Rows { layout, text, .. }, has_earlier) = (&mut self.rows, self.lines.n_rows > 0);
            blocks =
                job::join(|| layout.next_wave(text), || gather(columns, &grids, &self.conventions, has_earlier)).0?;
            self.lines.extend(&grids);
            self.tail.extend(grids);
            job.advance(text.bytes_read() - std::mem::replace(&mut bytes_done, text.bytes_read()));
        }
        self.check_last_row()?;
        Ok(self.lines.n_rows)
    }

    fn finish(&mut self, columns: Vec<Gathered>, job: &Job<'_>) -> Result<Table<'static>> {
        let (conventions, lines) = (&self.conventions, &self.lines);
        let typed = job::try_map(self.fields.iter_mut().zip(columns), |(field, cells)| {
            let (ambiguity, Field { role, declared, swapped, .. }) =
                (field.may_be_ambiguous.then(OnceCell::new), field);
            Typing { role, declared, ambiguity, conventions, lines, swapped, job }.finish(cells)
        })?;
        // A name may come twice if neither column is needed.
        let is_spare = |(position, field): (usize, &Field)| {
            let last = self.positions[&field.name];
            let is_skipped = field.role == Role::Skipped && self.fields[last].role == Role::Skipped;
            is_skipped && (field.declared.is_aside || last != position)
        };
        let spare: Vec<bool> = self.fields.iter().enumerate().map(is_spare).collect();
        let mut columns = Vec::new();
        for ((field, typed), _) in self.fields.iter_mut().zip(typed).zip(spare).filter(|(_, is_spare)| !is_spare) {
            let Typed { chunk, marker_counts, warning, ambiguity, written } = typed;
            // A gap in a spreadsheet is no column.
            if !field.has_name && field.role == Role::Inferred && marker_counts.iter().sum::<usize>() == lines.n_rows {
                continue;
            }
            self.warnings.extend(warning.map(|warning| format!("column {:?}, {warning}", field.name)));
            let mut column = Column::from_chunks(&field.name, [chunk]);
            column.rules = super::needs::of_column(written, &marker_counts, conventions, &self.given_markers);
            (field.marker_counts, field.ambiguity) = (marker_counts, ambiguity);
            columns.push(column);
        }
        Table::with_rows(lines.n_rows, columns)
    }

    /// The line on which a row of the last table or batch starts.
    pub fn line_of(&self, row: usize) -> usize {
        self.lines.of(row)
    }

    /// The share of the file that has been read, if its size is known.
    pub fn share_done(&self) -> Option<f64> {
        self.input.size.map(|size| (self.rows.text.bytes_read() as f64 / size.max(1) as f64).min(1.0))
    }

    /// The number of rows so far that were passed over because all their cells are empty.
    pub fn n_empty_rows(&self) -> usize {
        self.n_empty
    }

    /// Why some columns may not have been read as they were meant.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The names of the first few columns that are `wanted`, if any are.
    fn listed(&self, wanted: impl Fn(&Field) -> bool) -> Option<String> {
        let mut names: Vec<_> = self.fields.iter().filter(|field| wanted(field)).map(|f| show_name(&f.name)).collect();
        if names.len() > MAX_LISTED_COLUMNS {
            names.splice(MAX_LISTED_COLUMNS.., ["...".into()]);
        }
        (!names.is_empty()).then(|| names.join(", "))
    }

    /// Facts about a file that was read whole, each under a title, for a summary.
    pub fn remarks(&self) -> Vec<(&'static str, String)> {
        let mut remarks = Vec::new();
        if self.rows.text.encoding() != encoding_rs::UTF_8.name() {
            remarks.push(("Encoding", self.rows.text.encoding()));
        }
        match &self.rows.layout {
            Layout::Delimited(layout) if layout.is_c45 => remarks.push(("Column names", "from the .names file".into())),
            Layout::Delimited(layout) if layout.dialect.is_spaced() => remarks.push(("Delimiter", "spaces".into())),
            _ => {}
        }
        if let Some(names) = self.listed(|field| field.declared.is_aside) {
            remarks.push(("Passed over", format!("what the file declares to be no feature ({names})")));
        }
        if self.rows.n_titles > 0 {
            remarks.push(("Passed over", format!("{} above the column names", counted(self.rows.n_titles, "line"))));
        }
        if self.n_empty > 0 {
            remarks.push(("Passed over", counted(self.n_empty, "empty row")));
        }
        for (position, marker) in self.conventions.markers.iter().enumerate() {
            let found = |field: &Field| field.marker_counts.get(position).copied().unwrap_or(0);
            let marker = if marker.is_empty() && matches!(self.rows.layout, Layout::Arff(_)) { "?" } else { marker };
            if let Some(names) = self.listed(|field| found(field) > 0) {
                let cells = format!("{} cell", if marker.is_empty() { "empty".into() } else { quoted(marker) });
                let cells = counted(self.fields.iter().map(found).sum(), &cells);
                remarks.push(("Read as missing", format!("{cells} ({names})")));
            }
        }
        remarks.extend(self.warnings.iter().map(|warning| ("Warning", warning.clone())));
        remarks
    }
}
