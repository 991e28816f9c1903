//! The names of a kernel's parameters, which PTX does not keep.

use super::super::cut::Cut;
use super::super::hit::template_name;
use crate::code::ptx::Function;
use crate::cxx::is_name_char;
use rustc_hash::FxHashSet;
use std::path::Path;

/// The last name in each part of a list of parameters. The text starts after its opening parenthesis.
fn last_names(text: &str) -> Vec<String> {
    let (mut parts, mut depth) = (vec![String::new()], 0_i32);
    for c in text.lines().flat_map(|it| it.split("//").take(1).flat_map(str::chars).chain([' '])) {
        depth += i32::from("(<[".contains(c)) - i32::from(")>]".contains(c));
        match (c, depth) {
            (_, ..0) => break,
            (',', 0) => parts.push(String::new()),
            (_, 0) => parts.last_mut().into_iter().for_each(|it| it.push(c)),
            _ => {}
        }
    }
    let last = |part: &str| {
        let mut words = part
            .split(['=', ':'])
            .next()
            .filter(|_| !part.contains("::"))
            .unwrap_or(part)
            .split(|c| !is_name_char(c))
            .filter(|it| !it.is_empty());
        words.next().and(words.next_back()).map(String::from)
    };
    parts.iter().filter_map(|it| last(it)).collect()
}

/// As the nearest declaration before the kernel's first line has them, or else by their numbers.
pub fn of_parameters(cut: &Cut, kernel: &Function) -> Vec<String> {
    let declared = || {
        let (file, line) = cut.source_of(*cut.places.get(kernel.instructions().next()?.line)?)?;
        let (text, name) = (crate::text::read(Path::new(file)).ok()?, template_name(&cut.symbol));
        let end = text.split_inclusive('\n').take(line).map(str::len).sum();
        let start = text[..end].rfind(&format!("{}(", name.rsplit("::").next()?))?;
        let names = last_names(text[start..].split_once('(')?.1);
        let is_sound =
            names.iter().all(|it| !it.starts_with(|c: char| c.is_ascii_digit()) && it != "const" && it != "right");
        Some(names)
            .filter(|it| is_sound && it.len() == kernel.parameters.len() && FxHashSet::from_iter(it).len() == it.len())
    };
    declared().unwrap_or_else(|| (0..kernel.parameters.len()).map(|it| format!("parameter{it}")).collect())
}
