//! An instruction in CUDA C++: a function around one `asm` statement, for each choice of immediates.

use super::Instruction;
use crate::number::{Ty, Value};
use crate::ops::Op;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

const PARAMETERS: [&str; 4] = ["a", "b", "c", "d"];

/// One use of an instruction.
pub struct AsmCall<'a> {
    op: &'a Op,
    instruction: &'a Instruction,
    immediates: SmallVec<[Option<String>; 4]>,
}

/// The constraint for a value of a type, and the type of the variable that it is passed in.
fn register(ty: Ty) -> (char, Ty) {
    match ty {
        Ty::F32 => ('f', ty),
        Ty::F64 => ('d', ty),
        Ty::I64 | Ty::U64 => ('l', ty),
        Ty::Float2 => ('l', Ty::U64),
        Ty::I32 | Ty::U32 => ('r', ty),
        Ty::I16 | Ty::U16 => ('h', ty),
        Ty::F16 | Ty::BF16 => ('h', Ty::U16),
        _ => ('r', Ty::U32),
    }
}

impl<'a> AsmCall<'a> {
    /// `literal` gives the value of each argument that is one. `None` for a row that is no instruction.
    pub fn new(op: &'a Op, literal: impl Fn(usize) -> Option<Value>) -> Option<AsmCall<'a>> {
        let instruction = op.instruction.as_ref()?;
        let immediates = (0..op.params.len()).map(|param| instruction.immediate(param, literal(param)?)).collect();
        Some(AsmCall { op, instruction, immediates })
    }

    fn in_registers(&self) -> impl Iterator<Item = usize> {
        (0..self.immediates.len()).filter(|&param| self.immediates[param].is_none())
    }

    /// Without immediates, it is the row's own name.
    fn name(&self) -> String {
        let named = self.immediates.iter().zip(PARAMETERS);
        let named: String = named.filter_map(|(text, name)| Some(format!("_{name}_{}", text.as_ref()?))).collect();
        format!("{}{}{}", self.op.name, super::when(!named.is_empty(), "_with"), named.replace('-', "minus"))
    }

    /// The call, with `argument` for the text of each argument that is no immediate.
    pub fn text(&self, argument: impl FnMut(usize) -> String) -> String {
        format!("{}({})", self.name(), self.in_registers().map(argument).collect::<Vec<_>>().join(", "))
    }

    /// The functions that the calls need, each once.
    pub fn definitions(calls: impl IntoIterator<Item = AsmCall<'a>>) -> String {
        let mut seen = FxHashSet::default();
        calls.into_iter().filter(|call| seen.insert(call.name())).map(|call| call.definition()).collect()
    }

    fn definition(&self) -> String {
        let (mut params, mut inputs) = (Vec::new(), Vec::new());
        for param in self.in_registers() {
            let (ty, name) = (self.op.params[param], PARAMETERS[param]);
            let (constraint, carrier) = register(ty);
            params.push(format!("{ty} {name}"));
            inputs.push(match ty {
                _ if ty == carrier => format!("\"{constraint}\"({name})"),
                Ty::Bool => format!("\"r\"((unsigned){name})"),
                _ => format!("\"{constraint}\"(reinterpret_cast<{carrier}&>({name}))"),
            });
        }
        let (result, (constraint, carrier)) = (self.op.result, register(self.op.result));
        let (declared, output) = match result.is_class() {
            true => (result, format!("reinterpret_cast<{carrier}&>(r)")),
            false => (carrier, "r".into()),
        };
        let inputs = if inputs.is_empty() { String::new() } else { format!(" : {}", inputs.join(", ")) };
        format!(
            "__device__ __forceinline__ {result} {}({}) {{\n  {declared} r;\n  asm(\"{}\" : \"={constraint}\"({output}){inputs});\n  return r;\n}}\n",
            self.name(),
            params.join(", "),
            self.assembly(),
        )
    }

    /// No constraint passes a predicate, so each is made from a word here, or turned into one.
    fn assembly(&self) -> String {
        let (mut before, mut places) = (String::new(), 1..);
        let operand = |(param, immediate): (usize, &Option<String>)| {
            immediate.clone().unwrap_or_else(|| {
                let (place, name) = (places.next().unwrap_or(0), PARAMETERS[param]);
                if self.op.params[param] != Ty::Bool {
                    return format!("%{place}");
                }
                before += &format!(".reg .pred p{name}; setp.ne.u32 p{name}, %{place}, 0; ");
                format!("p{name}")
            })
        };
        let operands: Vec<String> = self.immediates.iter().enumerate().map(operand).collect();
        match self.op.result {
            Ty::Bool => {
                let text = self.instruction.text("pr", &operands);
                format!("{{ {before}.reg .pred pr; {text} selp.u32 %0, 1, 0, pr; }}")
            }
            _ if before.is_empty() => self.instruction.text("%0", &operands),
            _ => format!("{{ {before}{} }}", self.instruction.text("%0", &operands)),
        }
    }
}
