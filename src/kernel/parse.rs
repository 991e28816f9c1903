//! Reads the comments that give a kernel's launch, its inputs and its right output.

use super::case::{Cell, KernelCase, MARK, Origin, places_of};
use super::launch::{Argument, Launch, MOST_ELEMENTS, Variable};
use crate::cxx::is_name_char;
use crate::error::{Error, Result};
use crate::expr::lang::parse_value;
use crate::number::{Ty, Value};
use std::collections::BTreeMap;

const MOST_THREADS: u32 = 1024;
const MOST_BLOCKS: u32 = 65_535;
const MOST_SHARED_BYTES: u32 = 227 << 10;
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

/// The parts between the commas that stand outside all brackets.
fn parts(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let ends_part = move |c: char| {
        depth += i32::from("({".contains(c)) - i32::from(")}".contains(c));
        c == ',' && depth == 0
    };
    text.trim().split_terminator(ends_part).map(str::trim).collect()
}

/// Each value with its index, which is the next one unless it is written as in `[60] = 7`.
fn indexed(items: Vec<&str>, name: &str, ty: Ty, count: usize) -> Parsed<BTreeMap<usize, Value>> {
    let (mut values, mut index) = (BTreeMap::new(), 0);
    for mut item in items {
        if let Some((place, value)) = item.strip_prefix('[').and_then(|it| it.split_once(']')) {
            index = number(place, 0, count - 1, "an index")?;
            item = value.trim_start().strip_prefix('=').unwrap_or(value);
        } else if index == count {
            return Err(format!("`{name}` has more values than elements"));
        }
        values.insert(index, parse_value(item, ty)?);
        index += 1;
    }
    Ok(values)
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
    let mut values = Vec::new();
    for (index, value) in indexed(texts, name, ty, length.unwrap_or(1))? {
        values.resize(index, Value::zero(ty));
        values.push(value);
    }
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

/// A number, or one to three in `dim3(...)`. `most` bounds their product.
fn extent(text: &str, most: u32, what: &str) -> Parsed<[u32; 3]> {
    let inner = text.strip_prefix("dim3").and_then(|it| it.trim_start().strip_prefix('(')?.strip_suffix(')'));
    let mut sizes = [1; 3];
    for (size, text) in sizes.iter_mut().zip(inner.unwrap_or(text).splitn(3, ',')) {
        *size = number(text, 1, most, what)?;
    }
    number(&sizes.iter().map(|&it| u64::from(it)).product::<u64>().to_string(), 1, most, what).map(|_| sizes)
}

fn launch(text: &str, variables: &[Variable]) -> Parsed<Launch> {
    let split = || {
        let (kernel, rest) = text.split_once("<<<")?;
        let (shape, arguments) = rest.split_once(">>>")?;
        let (shape, arguments) = (parts(shape), arguments.trim().strip_prefix('(')?.strip_suffix(')')?);
        Some((kernel.trim(), shape, arguments)).filter(|it| is_name(it.0) && (2..=3).contains(&it.1.len()))
    };
    let (kernel, shape, arguments) = split().ok_or("write a launch like `kernel<<<1, 32>>>(in, out)`")?;
    let members = |text: &str| {
        let members = items(text).ok().filter(|it| !it.is_empty()).unwrap_or(vec![text]);
        members.into_iter().map(|it| argument(it, variables)).collect()
    };
    let shared = shape.get(2).map(|it| number(it, 0, MOST_SHARED_BYTES, "the dynamic shared memory"));
    Ok(Launch {
        kernel: kernel.into(),
        grid: extent(shape[0], MOST_BLOCKS, "the number of blocks")?,
        block: extent(shape[1], MOST_THREADS, "the number of threads")?,
        dynamic_shared_bytes: shared.unwrap_or(Ok(0))?,
        arguments: parts(arguments).into_iter().map(members).collect::<Parsed<_>>()?,
        variables: Vec::new(),
    })
}

fn right_cells(text: &str, variables: &[Variable]) -> Parsed<Vec<Cell>> {
    let (name, list) = text.split_once('=').ok_or("write `right out = {1, 2}`, or `right from -G`")?;
    let (variable, mut items) = (find(variables, name.trim())?, items(list)?);
    let array = Some(&variables[variable]).filter(|it| it.is_output());
    let array = array.ok_or_else(|| format!("`{}` is no array that the kernel may write", name.trim()))?;
    let unlisted = if items.pop_if(|it| *it == "unchanged").is_some() { array.count() } else { 0 };
    let mut values = BTreeMap::from_iter((0..unlisted).map(|it| (it, array.first_value(it))));
    values.extend(indexed(items, &array.name, array.ty, array.count())?);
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

/// The source without the comments, the launch, and what the comments say of the right output. A comment that does not end
/// with `;` goes on in the next.
fn read(text: &str) -> Result<(String, Launch, Comments)> {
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
    match comments.launch.take() {
        _ if !open.trim().is_empty() => Err(Error::Input(format!("its last `{MARK}` comment does not end with `;`"))),
        None => Err(Error::Input(format!("it has no launch; add one like `{MARK} kernel<<<1, 32>>>(in, out);`"))),
        Some(launch) => Ok((source, Launch { variables: std::mem::take(&mut comments.variables), ..launch }, comments)),
    }
}

impl Launch {
    /// That of a file's comments, whatever else the file holds.
    pub fn parse(text: &str) -> Result<Launch> {
        read(text).map(|it| it.1)
    }
}

impl KernelCase {
    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Result<KernelCase> {
        let (source, launch, Comments { mut cells, origin, .. }) = read(text)?;
        if places_of(&source, &launch.kernel).next().is_none() {
            return Err(Error::Input(format!("it has no kernel `{}`", launch.kernel)));
        }
        cells.sort_by_key(|it| it.variable);
        let source = format!("{}\n", source.trim_end());
        Ok(KernelCase { cells, ..KernelCase::new(source, launch, origin.unwrap_or(Origin::Author)) })
    }
}
