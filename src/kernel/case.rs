//! A kernel with its launch and its right output, and the text that stores all three.

use super::draft::Draft;
use super::launch::{Launch, spelled};
use super::shrink::Trail;
use crate::cxx::is_name_char;
use crate::number::Value;
use crate::toolchain::Build;
use crate::verdict::UndecidedReason;
use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

/// What starts each line that is not the kernel's source.
pub const MARK: &str = "// cufold-run:";

/// Where the right output came from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin {
    Author,
    HostCompiler,
    /// The host compiler, with cufold's model of warps and matrices.
    Model,
    Control(Build),
}

impl Origin {
    /// Each with the words that follow `right from`.
    pub const NAMED: [(&str, Origin); 5] = [
        ("the author", Origin::Author),
        ("the host compiler", Origin::HostCompiler),
        ("the model", Origin::Model),
        ("-G", Origin::Control(Build::DEBUG)),
        ("-Xptxas -O0", Origin::Control(Build::PTXAS_O0)),
    ];

    pub fn name(self) -> &'static str {
        Origin::NAMED.iter().find(|it| it.1 == self).map_or("", |it| it.0)
    }
}

/// An element of an array, with the value that it must end with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell {
    pub variable: usize,
    pub index: usize,
    pub right: Value,
}

#[derive(Clone)]
pub struct KernelCase {
    /// CUDA C++ or PTX.
    pub(super) source: String,
    pub(super) launch: Launch,
    pub(super) origin: Origin,
    /// In order. The elements that are not among them are not checked.
    pub(super) cells: Vec<Cell>,
    /// Until it is stored, a generated kernel has what it was written from, and what its shrinking has tried.
    pub(super) draft: Option<Arc<Draft>>,
    pub(super) trail: Trail,
    /// Why a result that differs from the right output is no violation. It is worked out once.
    pub(super) doubt: OnceLock<Option<UndecidedReason>>,
}

/// The places at which a text has a name as a whole word.
pub fn places_of<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole =
        move |&at: &usize| !text[..at].ends_with(is_name_char) && !text[at + name.len()..].starts_with(is_name_char);
    text.match_indices(name).map(|it| it.0).filter(is_whole)
}

impl KernelCase {
    /// It has no right output yet.
    pub(super) fn new(source: String, launch: Launch, origin: Origin) -> KernelCase {
        let (cells, draft, trail, doubt) = Default::default();
        KernelCase { source, launch, origin, cells, draft, trail, doubt }
    }

    /// Only these cells are checked.
    pub fn with_right(source: String, launch: Launch, origin: Origin, cells: Vec<Cell>) -> KernelCase {
        KernelCase { cells, ..KernelCase::new(source, launch, origin) }
    }

    pub fn is_ptx(&self) -> bool {
        self.source.lines().any(|line| line.trim_start().starts_with(".version"))
    }

    /// Takes every element of these arrays, which are the launch's outputs, as right.
    pub(super) fn set_right(&mut self, arrays: &[Vec<u8>]) {
        let outputs = self.launch.variables.iter().enumerate().filter(|(_, it)| it.is_output());
        let cells = outputs.zip(arrays).flat_map(|((variable, array), bytes)| {
            (0..array.count()).map(move |index| Cell { variable, index, right: array.element(bytes, index) })
        });
        self.cells = cells.collect();
    }

    /// The bytes of each output, out of the words that a run gave. `None` if those are not this kernel's.
    pub(super) fn arrays_in(&self, words: &[u64]) -> Option<Vec<Vec<u8>>> {
        let ((starts, [_, size]), bytes) = (self.launch.layout(), bytemuck::cast_slice::<u64, u8>(words));
        let outputs = self.launch.variables.iter().zip(starts).filter(|(it, _)| it.is_output());
        (bytes.len() == size).then(|| outputs.map(|(it, start)| bytes[start..][..it.size()].to_vec()).collect())
    }

    /// The value of each cell, out of the bytes of each output.
    pub(super) fn values_in<'a>(&'a self, arrays: &'a [Vec<u8>]) -> impl Iterator<Item = Value> + 'a {
        let variables = &self.launch.variables;
        self.cells.chunk_by(|a, b| a.variable == b.variable).flat_map(move |cells| {
            let bytes = &arrays[variables[..cells[0].variable].iter().filter(|it| it.is_output()).count()];
            cells.iter().map(move |it| variables[it.variable].element(bytes, it.index))
        })
    }

    pub(super) fn is_changed(&self, cell: &Cell) -> bool {
        cell.right != self.launch.variables[cell.variable].first_value(cell.index)
    }

    /// What the braces of one array's `right` line hold.
    fn right_text(&self, cells: &[Cell]) -> String {
        let is_whole = cells.len() == self.launch.variables[cells[0].variable].count();
        let (mut items, mut next) = (Vec::new(), 0);
        for cell in cells.iter().filter(|it| !is_whole || self.is_changed(it)) {
            let place = if cell.index == next { String::new() } else { format!("[{}] = ", cell.index) };
            items.push(place + &spelled(cell.right));
            next = cell.index + 1;
        }
        items.extend((items.len() < cells.len()).then(|| "unchanged".into()));
        items.join(", ")
    }

    /// The comments that give its variables and its launch.
    pub(super) fn launch_text(&self) -> String {
        let variables = self.launch.variables.iter().map(ToString::to_string);
        variables.chain([self.launch.call_text()]).map(|line| format!("{MARK} {line};\n")).collect()
    }
}

impl Display for KernelCase {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.source, self.launch_text())?;
        for cells in self.cells.chunk_by(|a, b| a.variable == b.variable) {
            let name = &self.launch.variables[cells[0].variable].name;
            writeln!(f, "{MARK} right {name} = {{{}}};", self.right_text(cells))?;
        }
        writeln!(f, "{MARK} right from {};", self.origin.name())
    }
}
