//! An `asm` statement. The host compiler gets its text and operands as a call of the model in `matrix.h`.

use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// All outputs are added before any input.
#[derive(Default)]
pub struct Assembly {
    /// Each with its constraint.
    outputs: Vec<(String, String)>,
    inputs: Vec<(char, Node)>,
}

fn constraint(ty: Ty) -> char {
    match ty {
        Ty::F32 => 'f',
        Ty::F64 => 'd',
        Ty::U64 => 'l',
        Ty::U16 => 'h',
        _ => 'r',
    }
}

pub fn vector(registers: &[String]) -> String {
    format!("{{{}}}", registers.join(","))
}

/// PTX that needs the predicate `p`.
pub fn with_predicate(condition: &str, instruction: &str) -> String {
    format!("{{ .reg .pred p; setp.ne.b32 p, {condition}, 0; {instruction} }}")
}

impl Assembly {
    /// Gives what the text calls it. The modifier is `=`, `+` or `+&`.
    pub fn output(&mut self, modifier: &str, ty: Ty, place: &str) -> String {
        self.outputs.push((format!("{modifier}{}", constraint(ty)), place.into()));
        format!("%{}", self.outputs.len() - 1)
    }

    pub fn outputs(&mut self, modifier: &str, ty: Ty, places: &[String]) -> Vec<String> {
        places.iter().map(|it| self.output(modifier, ty, it)).collect()
    }

    pub fn input(&mut self, ty: Ty, value: Node) -> String {
        self.inputs.push((constraint(ty), value));
        format!("%{}", self.outputs.len() + self.inputs.len() - 1)
    }

    pub fn condition(&mut self, condition: Node) -> String {
        self.input(Ty::I32, Node::new(Role::Fixed, "(int)@", [condition]))
    }

    /// With the text as string literals.
    pub fn around(self, role: Role, literals: Node, uses_memory: bool) -> Node {
        let joined = |items: &mut dyn Iterator<Item = String>| Vec::from_iter(items).join(", ");
        let outputs = joined(&mut self.outputs.iter().map(|(constraint, place)| format!("\"{constraint}\"({place})")));
        let inputs = joined(&mut self.inputs.iter().map(|it| format!("\"{}\"($)", it.0)));
        let clobbers = if uses_memory { " : \"memory\"" } else { "" };
        let device = format!("asm volatile($ : {outputs} : {inputs}{clobbers});\n").replace("  ", " ");
        let places = joined(&mut self.outputs.iter().map(|it| format!("&{}", it.1)));
        let host = format!("matrix::run($, {{{places}}}, {{{}}});\n", vec!["$"; self.inputs.len()].join(", "));
        Node::two_sided(role, &device, &host, [literals].into_iter().chain(self.inputs.into_iter().map(|it| it.1)))
    }

    pub fn statement(self, ptx: &str, uses_memory: bool) -> Node {
        self.around(Role::Optional, Node::text(Role::Fixed, format!("\"{ptx}\"")), uses_memory)
    }

    /// A fence or a wait, which shrinking must keep.
    pub fn ordering(ptx: &str) -> Node {
        Node { role: Role::Fixed, ..Assembly::default().statement(ptx, true) }
    }
}

/// A device function that is one instruction without side effects.
pub fn function(name: &str, opcode: &str, result: Ty, ty: Ty, parameters: &[&str]) -> Node {
    let each = |text: &dyn Fn(usize, &str) -> String| {
        Vec::from_iter(parameters.iter().enumerate().map(|(index, it)| text(index, it))).join(", ")
    };
    let ptx = format!("\"{opcode} %0, {};\"", each(&|index, _| format!("%{}", index + 1)));
    let head = format!("__device__ unsigned {name}({}) {{ {result} r", each(&|_, it| format!("{ty} {it}")));
    let inputs = each(&|_, it| format!("\"{}\"({it})", constraint(ty)));
    let device = format!("{head}; asm({ptx} : \"={}\"(r) : {inputs}); return r; }}\n", constraint(result));
    let host = format!("{head} = 0; matrix::run({ptx}, {{&r}}, {{{}}}); return r; }}\n", parameters.join(", "));
    Node::two_sided(Role::Definition, &device, &host, []).defining(name)
}
