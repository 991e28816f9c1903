//! A program with the values of its inputs, and the text that stores both.

use super::ptx::{self, Style};
use super::syntax::Program;
use crate::error::{Error, Result};
use crate::expr::lang::parse_value;
use crate::number::Value;
use crate::ops::{Op, Syntax};
use indexmap::IndexSet;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ProgramCase {
    pub(super) program: Program,
    /// For each variable, the value of each cell. It is empty unless the launch gives the variable its values.
    pub(super) inputs: Vec<Vec<Value>>,
}

impl ProgramCase {
    /// Makes the program canonical. `inputs` may leave out the variables at the end that need no values.
    pub(super) fn new(mut program: Program, mut inputs: Vec<Vec<Value>>) -> ProgramCase {
        let former = program.make_canonical();
        let values = |(old, variable): (usize, &super::syntax::Variable)| {
            if variable.is_given() { std::mem::take(&mut inputs[old]) } else { Vec::new() }
        };
        ProgramCase { inputs: former.into_iter().zip(&program.variables).map(values).collect(), program }
    }

    pub fn program(&self) -> &Program {
        &self.program
    }

    pub fn input_values(&self) -> impl Iterator<Item = Value> {
        self.inputs.iter().flatten().copied()
    }

    pub fn lanes(&self) -> usize {
        self.program.lanes
    }

    /// The documents that say what it does.
    pub fn sources(&self) -> String {
        let called = self.program.ops().into_iter().filter(|op| op.syntax == Syntax::Call);
        let sources: IndexSet<&str> = match self.is_ptx() {
            true => ["PTX ISA 9.0, 9.7 (the semantics of each instruction)"].into(),
            false => ["ISO C++17"].into_iter().chain(called.map(Op::header)).collect(),
        };
        let warp = self.program.constructs().iter().any(|it| it.needs_warp()) && !self.is_ptx();
        Vec::from_iter(sources.into_iter().chain(warp.then_some("CUDA Programming Guide 13.1 (warp functions)")))
            .join("; ")
    }

    /// Whether it is written as PTX, and goes straight to ptxas.
    pub fn is_ptx(&self) -> bool {
        self.program.style.is_some()
    }

    /// The same program for nvcc.
    pub fn as_plain(&self) -> ProgramCase {
        ProgramCase { program: Program { style: None, ..self.program.clone() }, inputs: self.inputs.clone() }
    }

    /// The kernel's statements in one line, without the loads of its inputs.
    pub fn headline(&self) -> String {
        let text = self.program.to_string();
        let body = text.lines().skip_while(|line| !line.contains("__global__")).skip(1).take_while(|line| *line != "}");
        let is_load = |line: &&str| line.starts_with("const ") && line.contains("= in->");
        let statements: Vec<_> = body.map(str::trim).filter(|line| !is_load(line)).collect();
        statements.join(" ").replace("[threadIdx.x] =", " =").replace("out->", "")
    }

    /// Reads what `Display` writes.
    pub fn parse(text: &str) -> Result<ProgramCase> {
        let (style, (program, names)) = (Style::find_in(text)?, Program::parse_with_names(text)?);
        let program = Program { style, ..program };
        if let Some(obstacle) = program.style.and_then(|_| ptx::obstacle(&program)) {
            return Err(Error::Input(format!("a program with {obstacle} cannot be written as PTX")));
        }
        let mut inputs = vec![Vec::new(); program.variables.len()];
        let given = program.variables.iter().zip(names).enumerate().filter(|(_, (it, _))| it.is_given());
        for (index, (variable, name)) in given {
            let start = format!("// {name} = ");
            let line = text.lines().find_map(|line| line.strip_prefix(&start)).unwrap_or_default();
            let (texts, cells) = (line.split(','), variable.cells(program.lanes));
            let count = variable.cells(program.lanes).count();
            if line.is_empty() || texts.clone().count() != count {
                return Err(Error::Input(format!("the program needs a line `{start}...` with {count} values")));
            }
            let values = texts.zip(cells).map(|(text, (_, field))| parse_value(text, field.ty));
            inputs[index] = values.collect::<std::result::Result<_, _>>().map_err(Error::Input)?;
        }
        Ok(ProgramCase { program, inputs })
    }
}

/// The program, then a comment with the values of each input, and one with its style if it has one.
impl std::fmt::Display for ProgramCase {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.program)?;
        for (name, values) in self.program.names().iter().zip(&self.inputs).filter(|(_, values)| !values.is_empty()) {
            let texts: Vec<_> = values.iter().map(|value| value.exact_text()).collect();
            writeln!(f, "// {name} = {}", texts.join(", "))?;
        }
        self.program.style.iter().try_for_each(|style| writeln!(f, "{style}"))
    }
}
