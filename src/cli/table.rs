//! Reads the rows of `check --table`.

use crate::error::{Error, Result};
use std::path::Path;

pub const OBSERVED: &str = "observed";

pub struct Table {
    columns: Vec<String>,
    /// Each with its line number.
    pub rows: Vec<(u64, csv::StringRecord)>,
}

impl Table {
    /// The header is the first line that names every one of `required`; `optional` columns may be there too.
    pub fn read(path: &Path, required: &[&str], optional: &[&str]) -> Result<Table> {
        let bytes = std::fs::read(path).map_err(|cause| Error::file("read", path, cause))?;
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let known = [required, optional, &[OBSERVED]].concat();
        // The delimiter is the one with which the header names the most known columns.
        let readings =
            [b';', b'\t', b','].into_iter().filter_map(|delimiter| Table::split(&text, delimiter, required, &known));
        let table = readings
            .max_by_key(|table| known.iter().filter(|name| table.column(name).is_some()).count())
            .ok_or_else(|| {
                let names = if required.is_empty() { known.join(" or ") } else { required.join(" and ") };
                Error::Input(format!(
                    "{} has no header line that names {names}; each variable without a value needs a column",
                    path.display()
                ))
            })?;
        table.check(&known).map_err(|error| error.at(path.display()))?;
        Ok(table)
    }

    fn split(text: &str, delimiter: u8, required: &[&str], known: &[&str]) -> Option<Table> {
        let mut reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(delimiter)
            .trim(csv::Trim::All)
            .from_reader(text.as_bytes());
        // The reader's own line count goes wrong after blank lines and CRLF, so lines are counted from its offsets.
        let (mut counted, mut line) = (0, 1);
        let mut numbered = |record: csv::StringRecord| {
            let start = record.position().map_or(counted, |position| position.byte() as usize);
            let start = start + text[start..].len() - text[start..].trim_start_matches(['\r', '\n']).len();
            line += text[counted..start].matches('\n').count() as u64;
            counted = start;
            (line, record)
        };
        let is_content =
            |record: &csv::StringRecord| record.iter().any(|cell| !cell.is_empty()) && !record[0].starts_with("# ");
        let mut records = reader.records().flatten().filter(is_content).map(&mut numbered);
        let header = |(_, record): (u64, csv::StringRecord)| {
            let table = Table {
                columns: record.iter().map(|cell| column_name(cell, &record, known)).collect(),
                rows: Vec::new(),
            };
            let has = |name: &&str| table.column(name).is_some();
            (required.iter().all(has) && known.iter().any(has)).then_some(table)
        };
        let table = records.find_map(header)?;
        Some(Table { rows: records.collect(), ..table })
    }

    fn check(&self, known: &[&str]) -> Result<()> {
        if let Some(twice) = known.iter().find(|name| self.columns.iter().filter(|column| column == name).count() > 1) {
            return Err(Error::Input(format!("two columns are named `{twice}`; remove or rename one")));
        } else if self.rows.is_empty() {
            return Err(Error::Input("there are no rows below the header".into()));
        }
        // A cell too many or too few would shift values into the wrong columns, as a decimal comma does.
        let width = self.columns.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let needed = known.iter().filter_map(|name| self.column(name)).max().map_or(0, |last| last + 1);
        let is_ragged =
            |row: &csv::StringRecord| row.len() < needed || row.iter().skip(width).any(|cell| !cell.is_empty());
        if let Some((line, row)) = self.rows.iter().find(|(_, row)| is_ragged(row)) {
            let advice = "give every column a cell, and write decimals with a point";
            return Err(Error::Input(format!(
                "line {line} has {} cells, but the header has {width}; {advice}",
                row.len()
            )));
        }
        let is_used = |index: &usize| known.iter().any(|name| self.column(name) == Some(*index));
        let ignored: Vec<_> =
            (0..width).filter(|index| !is_used(index)).map(|index| format!("{:?}", self.columns[index])).collect();
        if !ignored.is_empty() {
            eprintln!("note: these columns are not used: {}", ignored.join(", "));
        }
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column == name)
    }
}

/// C++ tells `x` from `X`, so a heading's case is overlooked only where that leaves no doubt.
fn column_name(heading: &str, header: &csv::StringRecord, known: &[&str]) -> String {
    match known.iter().filter(|name| name.eq_ignore_ascii_case(heading)).collect::<Vec<_>>()[..] {
        [&only] if !header.iter().any(|other| other == only) => only.into(),
        _ => heading.into(),
    }
}
