//! The text format of corpus files and fuzzer inputs: a header, then one case to a line.

use super::{Case, parse, parse_declarations};
use crate::error::{Error, Result};

pub const MAGIC: &str = "cufold-cases";
const VERSION: &str = "1";

pub fn header() -> String {
    format!("{MAGIC} {VERSION}\n")
}

pub fn write(cases: &[Case]) -> String {
    cases.iter().fold(header(), |text, case| text + &format!("{case}\n"))
}

pub fn read(text: &str) -> Result<Vec<Case>> {
    let mut lines = text.lines();
    match lines.next().and_then(|line| line.strip_prefix(MAGIC)).map(str::trim) {
        Some(VERSION) => {}
        Some(other) => return Err(Error::Input(format!("this is case format `{other}`; it needs a newer cufold"))),
        None => return Err(Error::Input(format!("a case file starts with the line `{MAGIC} {VERSION}`"))),
    }
    let cases = lines.zip(2..).filter(|(line, _)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    cases.map(|(line, number)| read_case(line).map_err(|error| error.at(format_args!("line {number}")))).collect()
}

/// `expression; declaration; ...`. A runtime variable without a value ranges over edge values.
pub fn read_case(line: &str) -> Result<Case> {
    let (expression, declarations) = line.split_once(';').unwrap_or((line, ""));
    let declared = parse_declarations(&[declarations])?;
    if let Some(open) = declared.iter().find(|it| it.leaf.binding.is_constant() && it.leaf.value.is_none()) {
        return Err(Error::Input(format!("`{open}` is a constant, so it needs a value")));
    }
    Ok(parse(expression, &declared)?.case)
}
