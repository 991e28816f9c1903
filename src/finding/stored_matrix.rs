//! A matrix as a file holds it: a list of cells in format 1, and groups of cells since format 2.

use super::groups::{RANGE, grouped, releases_in};
use super::matrix::{Cell, Presence};
use crate::run::Source;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value as Json;

#[derive(Serialize, Deserialize)]
pub struct GroupedMatrix {
    /// Oldest first. A range in a group stands for those between its ends.
    toolkits: Vec<String>,
    groups: Vec<Group>,
}

/// The cell of each of these architectures with each of these toolkits.
#[derive(Serialize, Deserialize)]
struct Group {
    arches: Vec<String>,
    toolkits: Vec<String>,
    #[serde(flatten)]
    content: Content,
}

/// A stored cell without its place.
#[derive(PartialEq, Serialize, Deserialize)]
struct Content {
    status: Presence,
    #[serde(skip_serializing_if = "Option::is_none")]
    bits: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<Source>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    same_code_as: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    crashes_at: Option<u64>,
}

impl Content {
    fn of(cell: &Cell) -> Content {
        let Cell { status, bits, source, reason, same_code_as, crashes_at, .. } = cell.clone();
        Content { status, bits, source, reason, same_code_as, crashes_at }
    }

    fn at(&self, toolkit: &str, arch: &str) -> Cell {
        Cell {
            toolkit: toolkit.into(),
            arch: arch.into(),
            status: self.status,
            bits: self.bits.clone(),
            source: self.source,
            reason: self.reason.clone(),
            same_code_as: self.same_code_as.clone(),
            crashes_at: self.crashes_at,
            ..Cell::default()
        }
    }
}

impl GroupedMatrix {
    pub fn of(matrix: &[Cell]) -> GroupedMatrix {
        let owned = |names: &[&str]| Vec::from_iter(names.iter().map(|it| it.to_string()));
        let mut groups = Vec::new();
        for it in grouped(matrix, Content::of) {
            let group = |(content, toolkits)| Group { arches: owned(&it.arches), toolkits, content };
            groups.extend(it.rows.into_iter().map(group));
        }
        GroupedMatrix { toolkits: owned(&releases_in(matrix)), groups }
    }

    /// Those that one name or one range stands for.
    fn toolkits_in(&self, text: &str) -> Result<&[String], String> {
        let place = |name: &str| {
            self.toolkits.iter().position(|it| it == name).ok_or_else(|| format!("its `toolkits` lack `{name}`"))
        };
        let (first, last) = text.split_once(RANGE).unwrap_or((text, text));
        let (first, last) = (place(first)?, place(last)?);
        if first <= last { Ok(&self.toolkits[first..=last]) } else { Err(format!("the range `{text}` goes backwards")) }
    }

    fn cells(&self) -> Result<Vec<Cell>, String> {
        let (mut cells, mut places) = (Vec::new(), rustc_hash::FxHashSet::default());
        for Group { arches, toolkits, content } in &self.groups {
            let toolkits = toolkits.iter().map(|it| self.toolkits_in(it)).collect::<Result<Vec<_>, _>>()?;
            for (arch, toolkit) in
                arches.iter().flat_map(|arch| toolkits.iter().copied().flatten().map(move |it| (arch, it)))
            {
                if !places.insert((arch, toolkit)) {
                    return Err(format!("it has the cell of {toolkit} for {arch} twice"));
                }
                cells.push(content.at(toolkit, arch));
            }
        }
        Ok(cells)
    }
}

/// Reads either form.
pub fn read_cells<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Cell>, D::Error> {
    let cells = match Json::deserialize(deserializer)? {
        // Format 1 did not forbid a cell that comes twice.
        list @ Json::Array(_) => serde_json::from_value::<Vec<Cell>>(list).map_err(|it| it.to_string()).map(|list| {
            let mut cells = Vec::new();
            super::matrix::merge(&mut cells, list, false);
            cells
        }),
        groups => GroupedMatrix::deserialize(groups).map_err(|it| it.to_string()).and_then(|it| it.cells()),
    };
    cells.map_err(|cause| D::Error::custom(format!("in `matrix`, {cause}")))
}

/// A record as indented JSON, in which each group of the matrix and each architecture's versions take one line.
pub fn laid_out(record: &Json) -> String {
    lay_out(record, false) + "\n"
}

fn lay_out(value: &Json, is_table: bool) -> String {
    let block =
        |open, items: Vec<String>, close| format!("{open}\n  {}\n{close}", items.join(",\n").replace('\n', "\n  "));
    match value {
        Json::Object(fields) if !fields.is_empty() => {
            let field = |(name, value): (&String, &Json)| {
                let is_table = is_table || ["matrix", "versions"].contains(&name.as_str());
                format!("{}: {}", Json::from(name.as_str()), lay_out(value, is_table))
            };
            block('{', fields.iter().map(field).collect(), '}')
        }
        Json::Array(rows) if is_table && rows.iter().any(Json::is_object) => {
            block('[', rows.iter().map(one_line).collect(), ']')
        }
        _ if is_table => one_line(value),
        _ => format!("{value:#}"),
    }
}

fn one_line(value: &Json) -> String {
    format!("{value:#}")
        .lines()
        .map(str::trim_start)
        .map(|it| it.to_string() + if it.ends_with(',') { " " } else { "" })
        .collect()
}
