//! A matrix in few rows: architectures with the same results together, and releases with the same result together.

use super::matrix::Cell;
use crate::toolchain::version_numbers;

/// Stands between the ends of a range of releases.
pub const RANGE: &str = " to ";
/// Fewer releases in a row are named one by one.
const LEAST_IN_RANGE: usize = 3;

pub struct ArchGroup<'a, T> {
    pub arches: Vec<&'a str>,
    /// Each result with the releases that have it, as names and ranges. A range leaves out no release of the matrix.
    pub rows: Vec<(T, Vec<String>)>,
}

/// Each release of the cells once, oldest first.
pub fn releases_in<'a>(cells: impl IntoIterator<Item = &'a Cell>) -> Vec<&'a str> {
    let distinct = indexmap::IndexSet::<&str>::from_iter(cells.into_iter().map(|cell| cell.toolkit.as_str()));
    let mut releases = Vec::from_iter(distinct);
    releases.sort_by_cached_key(|version| version_numbers(version));
    releases
}

/// Cells are alike if `result` is the same for them. The matrix is in order.
pub fn grouped<T: PartialEq>(matrix: &[Cell], result: impl Fn(&Cell) -> T) -> Vec<ArchGroup<'_, T>> {
    let releases = releases_in(matrix);
    let rows = |cells: &[Cell]| {
        let places = gathered(cells.iter().map(|cell| (result(cell), cell.toolkit.as_str())));
        Vec::from_iter(places.into_iter().map(|(result, own)| (result, with_ranges(&own, &releases))))
    };
    let by_arch = matrix.chunk_by(|a, b| a.arch == b.arch).map(|cells| (rows(cells), cells[0].arch.as_str()));
    gathered(by_arch).into_iter().map(|(rows, arches)| ArchGroup { arches, rows }).collect()
}

/// The values of each key, in the order in which the keys first come.
fn gathered<K: PartialEq, V>(pairs: impl Iterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let mut all = Vec::<(K, Vec<V>)>::new();
    for (key, value) in pairs {
        match all.iter_mut().find(|(own, _)| *own == key) {
            Some((_, values)) => values.push(value),
            None => all.push((key, vec![value])),
        }
    }
    all
}

fn with_ranges(own: &[&str], all: &[&str]) -> Vec<String> {
    let words = |run: &[&str]| match run {
        [first, .., last] if run.len() >= LEAST_IN_RANGE => vec![format!("{first}{RANGE}{last}")],
        _ => run.iter().map(|it| it.to_string()).collect(),
    };
    all.split(|release| !own.contains(release)).flat_map(words).collect()
}
