//! Cuts a module of PTX into one module for each kernel, with what that kernel uses and without debugging data.

use super::hit::Site;
use super::place::{Place, Sources};
use crate::code::ptx::{self, Function, Module, Operand, Which};
use crate::error::Result;
use crate::toolchain::Toolkit;
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::sync::Arc;

/// The front end numbers these through a whole file.
const NUMBERED_NAMES: [&str; 4] = ["$L__", "__local_depot", "prototype_", "$str"];
/// Starts the kernel that stands for the others of a file.
const OTHER_KERNEL: &str = ".visible .entry cufold_other_kernels()";

/// A function, a prototype or a variable. Each instruction has a line to itself.
struct Piece {
    text: String,
    /// For each instruction, with its line counted from the piece's first as 0.
    places: Vec<Place>,
}

pub struct Whole {
    header: String,
    pieces: Vec<Piece>,
    /// The pieces that declare each name. Those that declare none stand under the empty one.
    by_name: FxHashMap<String, Vec<usize>>,
    /// The functions whose address is taken, which ptxas then compiles for any caller.
    pointed_to: FxHashSet<String>,
    pub kernels: Vec<String>,
    pub has_functions: bool,
    /// Whether it was made under `-G`.
    pub is_for_debugging: bool,
    sources: Arc<Sources>,
}

/// The PTX of one kernel.
#[derive(Clone)]
pub struct Cut {
    pub symbol: String,
    pub text: String,
    /// By line. One that has no instruction has the default.
    pub places: Vec<Place>,
    /// Those of its functions whose address is taken anywhere in the file.
    pointed_to: Vec<String>,
    pub sources: Arc<Sources>,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '$').filter(|it| !it.is_empty())
}

impl Piece {
    fn of_function(function: &Function, sources: &mut Sources) -> Piece {
        let (whole, located) = (function.text, sources.places(function));
        let start = |part: &str| part.as_ptr() as usize - whole.as_ptr() as usize;
        let mut parts = Vec::from_iter(function.instructions().map(|it| (it.text, Some(it))));
        parts.extend(function.locations.iter().map(|it| (it.text, None)));
        parts.sort_by_key(|it| start(it.0));
        let (mut piece, mut end, mut line) = (Piece { text: String::new(), places: Vec::new() }, 0, 0);
        let mut is_inline_asm = false;
        for (part, instruction) in parts.into_iter().chain([(&whole[whole.len()..], None)]) {
            let between = &whole[std::mem::replace(&mut end, start(part) + part.len())..start(part)];
            if let Some(mark) = between.rfind(" inline asm") {
                is_inline_asm = between[..mark].ends_with("begin");
            }
            for own in ptx::without_comments(between).split_inclusive(';').map(str::trim).filter(|it| !it.is_empty()) {
                piece.text.extend([own, "\n"]);
                line += 1 + own.matches('\n').count();
            }
            if let Some(it) = instruction {
                piece.text.extend(["  ", &ptx::without_comments(it.text), "\n"]);
                piece.places.push(Place { line, uncut_line: it.line, is_inline_asm, ..located[it.location] });
                line += 1;
            }
        }
        piece
    }
}

impl Whole {
    pub fn read(text: &str, toolkit: &Toolkit) -> Result<Whole> {
        // The names of the files stand at the end, and only one function's tree is held at a time.
        let rest = ptx::read_functions(text, Which::Kernels, &mut drop)?;
        let (mut sources, mut functions, mut kernels) = (Sources::of(&rest, toolkit), FxHashMap::default(), Vec::new());
        let (mut pointed_to, mut callable) = (FxHashSet::default(), FxHashSet::default());
        ptx::read_functions(text, Which::All, &mut |it| {
            callable.extend((!it.is_kernel).then_some(it.name));
            let moved = it.instructions().filter(|it| it.base == "mov").filter_map(|it| it.operands.get(1));
            pointed_to
                .extend(moved.filter_map(|it| if let Operand::Symbol(name, _) = it { Some(*name) } else { None }));
            kernels.extend(it.is_kernel.then(|| it.name.to_string()));
            functions.insert(it.text.as_ptr(), Piece::of_function(&it, &mut sources));
        })?;
        let (has_functions, mut by_name, mut pieces) =
            (!functions.is_empty(), FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for item in &rest.items {
            let values = item.text.split_once('=').filter(|_| !functions.contains_key(&item.text.as_ptr()));
            pointed_to.extend(values.iter().flat_map(|it| words(it.1)).filter(|it| callable.contains(it)));
            let names = if item.names.is_empty() { &[""] } else { &item.names[..] };
            names.iter().for_each(|name| by_name.entry(name.to_string()).or_default().push(pieces.len()));
            let plain = || Piece { text: ptx::without_comments(item.text) + "\n", places: Vec::new() };
            pieces.push(functions.remove(&item.text.as_ptr()).unwrap_or_else(plain));
        }
        let header = ptx::without_comments(rest.header).replace(" .target", "\n.target") + "\n";
        let is_for_debugging = words(&header).any(|it| it == "debug");
        let header = header.replace(", debug", "").replace(",debug", "");
        let pointed_to = pointed_to.intersection(&callable).map(ToString::to_string).collect();
        Ok(Whole {
            header,
            pieces,
            by_name,
            pointed_to,
            kernels,
            has_functions,
            is_for_debugging,
            sources: Arc::new(sources),
        })
    }

    /// `None` if it has no such kernel.
    pub fn cut(&self, symbol: &str) -> Option<Cut> {
        let mut open = self.by_name.get(symbol)?.clone();
        open.extend(self.by_name.get("").into_iter().flatten());
        if self.kernels.len() == 1 && !self.pointed_to.is_empty() {
            open.extend(0..self.pieces.len());
        }
        let mut used = BTreeSet::new();
        while let Some(index) = open.pop() {
            if used.insert(index) {
                open.extend(words(&self.pieces[index].text).filter_map(|it| self.by_name.get(it)).flatten());
            }
        }
        let (mut text, mut places) = (self.header.clone(), vec![Place::default(); 1 + self.header.lines().count()]);
        for piece in used.into_iter().map(|it| &self.pieces[it]) {
            let first = places.len();
            text += &piece.text;
            places.resize(first + piece.text.lines().count(), Place::default());
            piece.places.iter().for_each(|it| places[first + it.line] = Place { line: first + it.line, ..*it });
        }
        let pointed_to = IndexSet::<_>::from_iter(words(&text).filter(|it| self.pointed_to.contains(*it)));
        let pointed_to = pointed_to.into_iter().map(String::from).collect();
        let cut = Cut { symbol: symbol.into(), text, places, pointed_to, sources: self.sources.clone() };
        Some((self.kernels.len() > 1).then(|| cut.with_other_function_addresses()).flatten().unwrap_or(cut))
    }
}

impl Cut {
    pub fn module(&self) -> Result<Module<'_>> {
        Module::parse(&self.text)
    }

    /// The same for the same code, wherever it stands in its file.
    pub fn digest(&self) -> u128 {
        let (mut hasher, mut numbered) = (xxhash_rust::xxh3::Xxh3::new(), IndexSet::new());
        for part in self.text.split_inclusive([' ', ',', ';', ':', '[', ']', '\n']) {
            let name = words(part).next().filter(|it| NUMBERED_NAMES.iter().any(|start| it.starts_with(start)));
            match name {
                Some(name) => {
                    hasher.update(part.replace(name, &format!("#{}", numbered.insert_full(name).0)).as_bytes())
                }
                None => hasher.update(part.as_bytes()),
            }
        }
        hasher.digest128()
    }

    pub fn instruction_count(&self) -> usize {
        self.places.iter().filter(|it| it.line > 0).count()
    }

    /// The instruction on a line.
    pub fn instruction(&self, line: usize) -> Option<&str> {
        self.places.get(line).filter(|it| it.line > 0).and_then(|_| self.text.lines().nth(line - 1)).map(str::trim)
    }

    /// The same with other text on some lines.
    pub fn with_lines(&self, lines: &FxHashMap<usize, String>) -> Cut {
        let line = |(text, number)| [lines.get(&number).map_or(text, String::as_str), "\n"];
        Cut { text: self.text.lines().zip(1..).flat_map(line).collect(), ..self.clone() }
    }

    /// A pointer to a function is an offset in the code if a module has one kernel, and an index into a table if it has
    /// several. This changes the one to the other. `None` if no function's address is taken.
    pub fn with_other_function_addresses(&self) -> Option<Cut> {
        let moves = String::from_iter(self.pointed_to.iter().map(|it| format!("  mov.u64 %address, {it};\n")));
        let text = match self.text.split_once(OTHER_KERNEL) {
            _ if self.pointed_to.is_empty() => return None,
            Some((alone, _)) => alone.into(),
            None => format!("{}{OTHER_KERNEL}\n{{\n.reg .b64 %address;\n{moves}  ret;\n}}\n", self.text),
        };
        let mut places = self.places.clone();
        places.resize(1 + text.lines().count(), Place::default());
        Some(Cut { text, places, ..self.clone() })
    }

    /// The path and the line in the source.
    pub fn source_of(&self, place: Place) -> Option<(&str, usize)> {
        place.source.and_then(|(file, line)| Some((self.sources.files.get(&file)?.as_str(), line as usize)))
    }

    /// Code without line information is placed in the PTX itself, which `own_name` names.
    pub fn site(&self, place: Place, own_name: &str) -> Site {
        let (file, line) = self.source_of(place).unwrap_or((own_name, place.uncut_line));
        Site { file: file.into(), line, symbol: self.symbol.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toolchain::{Arch, Build, Target};
    use object::{Object, ObjectSection};

    /// Each has one global variable, so that its address has the same place in the constant bank when a kernel is cut out.
    const SOURCES: [&str; 4] = [
        "__constant__ int steps[4] = {1, 2, 3, 4};
__device__ __noinline__ int step(int x) { return x * steps[x & 3]; }
__global__ void first(int* x) { *x = step(*x); }
__global__ void second(float* x) { for (int i = 0; i < x[1]; i++) x[0] += sinf(x[i]); }
",
        "__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void direct(int* x) { *x = twice(*x); }
__global__ void indirect(int* x) { *x = chosen(*x); }
",
        "__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void alone(int* x) { *x = chosen(*x) + twice(x[1]); }
",
        "__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ int (*chosen)(int) = twice;
__global__ void alone(int* x) { *x = twice(*x); }
",
    ];

    fn code_of(cubin: &[u8], symbol: &str) -> Vec<u8> {
        object::File::parse(cubin)
            .unwrap()
            .section_by_name(&format!(".text.{symbol}"))
            .unwrap()
            .data()
            .unwrap()
            .to_vec()
    }

    fn read(target: &Target, source: &str) -> Whole {
        Whole::read(&target.ptx_of(source, Build::OPTIMISED).unwrap(), &target.toolkit).unwrap()
    }

    fn target() -> Target {
        Target::new(Toolkit::find().unwrap(), Arch::real(90), Vec::new()).unwrap()
    }

    #[test]
    fn a_kernel_alone_has_the_machine_code_that_it_has_in_its_file() {
        let target = target();
        for source in SOURCES {
            let (whole, built) =
                (read(&target, source), target.compile(source, Build::OPTIMISED).unwrap().cubin().unwrap());
            assert_eq!(whole.kernels.len(), source.matches("__global__").count());
            for symbol in &whole.kernels {
                let cut = whole.cut(symbol).unwrap();
                assert!(cut.text.matches(".entry _Z").count() == 1 && !cut.text.contains(".loc "), "{}", cut.text);
                let alone = code_of(&target.assemble(&cut.text, None).unwrap(), symbol);
                assert!(alone == code_of(&built, symbol), "{}", cut.text);
            }
        }
    }

    #[test]
    fn a_kernel_keeps_its_digest_when_it_moves() {
        let (target, added) = (target(), "__global__ void added(int* x) { while (x[1]) x[x[0]]++; }\n");
        for source in &SOURCES[..2] {
            let (whole, moved) = (read(&target, source), read(&target, &format!("{added}{source}")));
            for symbol in &whole.kernels {
                assert_eq!(whole.cut(symbol).unwrap().digest(), moved.cut(symbol).unwrap().digest());
            }
        }
    }
}
