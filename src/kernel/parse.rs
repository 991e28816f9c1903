//! Reads the comments that give a kernel's launch, its inputs and its right output.

use super::case::{Cell, KernelCase, MARK, Origin, places_of};
use super::launch::{Argument, Launch, Variable};
use crate::cxx::is_name_char;
use crate::error::{Error, Result};
use crate::expr::lang::parse_value;
use crate::number::Ty;
use std::collections::BTreeMap;

/// Of all arrays together.
const MOST_ELEMENTS: usize = 1 << 22;
const MOST_THREADS: u32 = 1024;
const MOST_BLOCKS: u32 = 65_535;
/// How far from its array a pointer may point, in bytes.
const MOST_DISTANCE: u64 = 1 << 35;

type Parsed<T> = std::result::Result<T, String>;

pub fn comment(line: &str) -> Option<&str> {
    line.trim_start().strip_prefix(MARK).map(str::trim)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

fn number<T: TryFrom<u128> + PartialOrd + std::fmt::Display>(text: &str, least: T, most: T, what: &str) -> Parsed<T> {
    let read = parse_value(text, Ty::U64).ok().and_then(|it| T::try_from(it.bits).ok());
    let wrong = format!("{what} must be a number from {least} to {most}, and not `{}`", text.trim());
    read.filter(|it| (least..=most).contains(it)).ok_or(wrong)
}

/// What stands between the commas of a list in braces.
fn items(text: &str) -> Parsed<Vec<&str>> {
    let inner = text.trim().strip_prefix('{').and_then(|it| it.strip_suffix('}'));
    let inner = inner.ok_or("the values of an array stand in braces, as in `{1, 2}`")?;
    Ok(inner.trim().split_terminator(',').map(str::trim).collect())
}

fn variable(text: &str) -> Parsed<Variable> {
    let (head, values) = text.split_once('=').map_or((text, None), |(head, values)| (head, Some(values)));
    let (head, length) = match head.trim().strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some((head, length)) => (head, Some(number(length, 1, MOST_ELEMENTS, "the length of an array")?)),
        None => (head, None),
    };
    let mut words: Vec<&str> = head.split_whitespace().collect();
    let (name, is_const) = (words.pop().filter(|it| is_name(it)), words.contains(&"const"));
    words.retain(|it| *it != "const");
    let ty =
        Ty::from_words(&words).filter(|it| (it.is_built_in() && *it != Ty::Bool) || [Ty::F16, Ty::BF16].contains(it));
    let (name, ty) = name.zip(ty).ok_or(
        "write a variable such as `int n = 4` or `float out[8]`, of an integer type, float, double, half or \
         nv_bfloat16; or a launch, or a line that starts with `right`",
    )?;
    let mut texts = match (values, length) {
        (None, None) => return Err(format!("`{name}` needs a value")),
        (None, Some(_)) => Vec::new(),
        (Some(value), None) => vec![value],
        (Some(list), Some(_)) => Some(items(list)?).filter(|it| !it.is_empty()).unwrap_or(vec!["0"]),
    };
    let repeats = texts.len() > 1 && texts.pop_if(|it| *it == "...").is_some();
    if texts.len() > length.unwrap_or(1) {
        return Err(format!("`{name}` has more values than elements"));
    }
    let values = texts.into_iter().map(|it| parse_value(it, ty)).collect::<Parsed<_>>()?;
    Ok(Variable { name: name.into(), ty, length, is_const, values, repeats })
}

fn find(variables: &[Variable], name: &str) -> Parsed<usize> {
    let unknown = || format!("`{name}` is no variable of an earlier line; declare it, as in `{MARK} int n = 4;`");
    variables.iter().position(|it| it.name == name).ok_or_else(unknown)
}

fn argument(text: &str, variables: &[Variable]) -> Parsed<Argument> {
    if let Some(name) = text.strip_prefix('*') {
        return Ok(Argument { variable: find(variables, name.trim())?, offset: None });
    }
    let (name, rest) = text.split_at(text.find(['+', '-']).filter(|&at| at > 0).unwrap_or(text.len()));
    let variable = find(variables, name.trim())?;
    let Variable { ty, length, .. } = &variables[variable];
    let offset = match rest.split_at_checked(1) {
        None => length.map(|_| 0),
        Some(_) if length.is_none() => return Err(format!("only an array can have an offset, and not `{text}`")),
        Some((sign, digits)) => {
            let distance = number(digits, 0, (MOST_DISTANCE / ty.bytes() as u64) as i64, "an offset")?;
            Some(if sign == "-" { -distance } else { distance })
        }
    };
    Ok(Argument { variable, offset })
}

fn launch(text: &str, variables: &[Variable]) -> Parsed<Launch> {
    let parts = || {
        let (kernel, rest) = text.split_once("<<<")?;
        let (shape, arguments) = rest.split_once(">>>")?;
        let arguments = arguments.trim().strip_prefix('(')?.strip_suffix(')')?;
        Some((Some(kernel.trim()).filter(|it| is_name(it))?, shape.split_once(',')?, arguments.trim()))
    };
    let (kernel, (blocks, threads), arguments) = parts().ok_or("write a launch like `kernel<<<1, 32>>>(in, out)`")?;
    Ok(Launch {
        kernel: kernel.into(),
        blocks: number(blocks, 1, MOST_BLOCKS, "the number of blocks")?,
        threads: number(threads, 1, MOST_THREADS, "the number of threads")?,
        arguments: arguments.split_terminator(',').map(|it| argument(it.trim(), variables)).collect::<Parsed<_>>()?,
        variables: Vec::new(),
    })
}

fn right_cells(text: &str, variables: &[Variable]) -> Parsed<Vec<Cell>> {
    let (name, list) = text.split_once('=').ok_or("write `right out = {1, 2}`, or `right from -G`")?;
    let (variable, mut items) = (find(variables, name.trim())?, items(list)?);
    let array = Some(&variables[variable]).filter(|it| it.is_output());
    let array = array.ok_or_else(|| format!("`{}` is no array that the kernel may write", name.trim()))?;
    let unlisted = if items.pop_if(|it| *it == "unchanged").is_some() { array.count() } else { 0 };
    let (mut values, mut index) = (BTreeMap::from_iter((0..unlisted).map(|it| (it, array.first_value(it)))), 0);
    for mut item in items {
        if let Some((place, value)) = item.strip_prefix('[').and_then(|it| it.split_once(']')) {
            index = number(place, 0, array.count() - 1, "an index")?;
            item = value.trim_start().strip_prefix('=').unwrap_or(value);
        } else if index == array.count() {
            return Err(format!("`{}` has more values than elements", array.name));
        }
        values.insert(index, parse_value(item, array.ty)?);
        index += 1;
    }
    Ok(values.into_iter().map(|(index, right)| Cell { variable, index, right }).collect())
}

#[derive(Default)]
struct Comments {
    variables: Vec<Variable>,
    launch: Option<Launch>,
    cells: Vec<Cell>,
    origin: Option<Origin>,
}

impl Comments {
    fn read(&mut self, text: &str) -> Parsed<()> {
        if let Some(words) = text.strip_prefix("right from ") {
            let words = Vec::from_iter(words.split_whitespace()).join(" ");
            let names = Origin::NAMED.map(|it| format!("`{}`", it.0)).join(", ");
            let origin = Origin::NAMED.iter().find(|it| it.0 == words);
            self.origin = Some(origin.ok_or(format!("the right output comes from one of {names}"))?.1);
        } else if let Some(rest) = text.strip_prefix("right ") {
            let cells = right_cells(rest, &self.variables)?;
            if cells.first().is_some_and(|new| self.cells.iter().any(|it| it.variable == new.variable)) {
                return Err("an array has one line of right values".into());
            }
            self.cells.extend(cells);
        } else if text.contains("<<<") {
            if self.launch.replace(launch(text, &self.variables)?).is_some() {
                return Err("a kernel has one launch".into());
            }
        } else {
            let new = variable(text)?;
            if find(&self.variables, &new.name).is_ok() {
                return Err(format!("`{}` is declared twice", new.name));
            }
            self.variables.push(new);
            if self.variables.iter().map(Variable::count).sum::<usize>() > MOST_ELEMENTS {
                return Err(format!("the arrays have more than {MOST_ELEMENTS} elements in all"));
            }
        }
        Ok(())
    }
}

impl KernelCase {
    /// Reads what `Display` writes. A comment that does not end with `;` goes on in the next.
    pub fn parse(text: &str) -> Result<KernelCase> {
        let (mut source, mut comments, mut open) = (String::new(), Comments::default(), String::new());
        for (line, number) in text.lines().zip(1..) {
            let Some(own) = comment(line) else {
                source += line;
                source.push('\n');
                continue;
            };
            open = open + " " + own;
            while let Some((whole, rest)) = open.split_once(';') {
                comments.read(whole.trim()).map_err(|cause| Error::Input(format!("line {number}: {cause}")))?;
                open = rest.into();
            }
        }
        let Comments { variables, launch, mut cells, origin } = comments;
        let missing = match &launch {
            _ if !open.trim().is_empty() => format!("its last `{MARK}` comment does not end with `;`"),
            None => format!("it has no launch; add one like `{MARK} kernel<<<1, 32>>>(in, out);`"),
            Some(it) if places_of(&source, &it.kernel).next().is_none() => format!("it has no kernel `{}`", it.kernel),
            Some(launch) => {
                cells.sort_by_key(|it| it.variable);
                let launch = Launch { variables, ..launch.clone() };
                let source = format!("{}\n", source.trim_end());
                return Ok(KernelCase { cells, ..KernelCase::new(source, launch, origin.unwrap_or(Origin::Author)) });
            }
        };
        Err(Error::Input(missing))
    }
}
