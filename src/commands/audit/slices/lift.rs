//! Turns nodes of a graph into trees of the table's rows, which cufold can compile and judge.

use super::Cutter;
use super::graph::{Id, Kind, Node, form};
use crate::code::ptx::type_width;
use crate::commands::audit::hit::{kernel_name, signature};
use crate::expr::lang::{Binding, Expr, Leaf, Ty, Value};
use crate::ops::{self, Family, Op};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

/// The rows of one instruction each, by the form that a graph gives that instruction.
static ROWS: LazyLock<FxHashMap<String, Vec<&'static Op>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    for (op, instruction) in ops::all().iter().filter_map(|op| Some((op, op.instruction.as_ref()?))) {
        let text = instruction.template.trim_end_matches(';').replace(", ", ",");
        let operands: Vec<String> = (0..=op.params.len()).map(|place| format!("%{place}")).collect();
        // The other statements of such a row only bring a value into or out of its 8-bit register.
        let form = match text.starts_with("{ .reg .b8 ") && op.family == Family::Conversion {
            true => op.documented_name(),
            false => text.trim_end_matches(&format!(" {}", operands.join(","))),
        };
        rows.entry(key(form)).or_default().push(op);
    }
    rows
});

/// PTX takes the modifiers of an opcode in any order, even after its types.
fn key(form: &str) -> String {
    let (opcode, operands) = form.split_once(' ').unwrap_or((form, ""));
    let is_type = |part: &&str| type_width(part).is_some() || part.ends_with("x2");
    let (types, mut others): (Vec<&str>, Vec<&str>) = opcode.split('.').partition(is_type);
    others.sort_unstable();
    format!("{} {} {operands}", others.join("."), types.join("."))
}

/// What stands for one node.
#[derive(Clone, Copy)]
pub enum Step {
    Row(&'static Op),
    /// A row of `selp`, for a node that has its predicate first.
    Choice(&'static Op),
    /// The widening of a load or the narrowing of a store, between these types.
    Cast(Ty, Ty),
    /// A function of the library that takes structs, whose values are not followed.
    Call(&'static Op),
}

fn integer(width: u32, is_signed: bool) -> Option<Ty> {
    let fits =
        |ty: &Ty| ty.is_integer() && *ty != Ty::Bool && ty.width() == width && ty.is_signed_integer() == is_signed;
    if width == 1 { Some(Ty::Bool) } else { Ty::BUILT_IN.into_iter().find(fits) }
}

fn width_of(ty: Ty) -> u32 {
    if ty == Ty::Bool { 1 } else { ty.width() }
}

/// Unoptimised code calls the library's functions by their names.
fn library_function(symbol: &str, call: &Node, nodes: &[Node]) -> Option<Step> {
    let whole = kernel_name(symbol);
    let (path, types) = whole.split_once('<').unwrap_or((&whole, ""));
    let (name, types) = (path.rsplit("::").next()?, format!("{types} {}", signature(symbol).unwrap_or_default()));
    let spelling = if path.starts_with("cuda::std::") { format!("cuda::std::{name}") } else { name.into() };
    let has_widths = |op: &&Op| {
        op.params.iter().map(|it| it.width().max(32)).eq(call.args.iter().map(|&it| nodes[it].width.max(32)))
    };
    let is_named = |ty: &Ty| {
        ty.name().split(['<', '>', ':']).skip_while(|it| ["cuda", "std", ""].contains(it)).all(|it| types.contains(it))
    };
    let rows = || ops::spelled(&spelling).filter(|op| op.params.len() == call.args.len());
    let of_structs = rows().find(|op| op.params.iter().all(|it| !it.is_built_in() && is_named(it)));
    let of_numbers =
        || rows().filter(has_widths).find(|op| symbol == name && op.params.iter().all(|it| it.is_built_in()));
    of_structs.map(Step::Call).or_else(|| of_numbers().map(Step::Row))
}

/// `None` for a node that no row stands for. Arithmetic that may fuse is taken as the form that does not.
pub fn step(node: &Node, nodes: &[Node]) -> Option<Step> {
    let (text, first_width) = (node.form()?, node.args.first().map_or(0, |&arg| nodes[arg].width));
    let named = |name: String| ops::spelled(&name).next();
    if text.starts_with("cvt.") && !node.is_instruction {
        let is_signed = text.starts_with("cvt.s");
        return Some(Step::Cast(integer(first_width, is_signed)?, integer(node.width, is_signed)?));
    } else if [form::MERGED, form::PREDICATED].contains(&text) {
        return named(format!("ptx_selp_b{}", node.width)).map(Step::Choice);
    } else if let Some(symbol) = text.strip_prefix(form::CALL) {
        return library_function(symbol, node, nodes);
    } else if text == form::PACK {
        return named(format!("ptx_mov_b{}_join{}", node.width, node.args.len())).map(Step::Row);
    } else if let Some(part) = text.strip_prefix(form::UNPACK) {
        return named(format!("ptx_mov_b{first_width}_part{part}_of{}", first_width / node.width.max(1)))
            .map(Step::Row);
    }
    let rows = ROWS
        .get(&key(text))
        .or_else(|| ROWS.get(&key(&text.replacen('.', ".rn.", 1))).filter(|_| !text.starts_with("cvt")))?;
    let misfit = |op: &&Op| (width_of(op.result) != node.width, width_of(op.params[0]) != first_width);
    rows.iter().copied().filter(|op| op.params.len() == node.args.len()).min_by_key(misfit).map(Step::Row)
}

pub fn reinterpreted(expr: Expr, ty: Ty) -> Option<Expr> {
    Some(ops::reinterpretation(expr.ty(), ty)?.into_iter().fold(expr, |expr, op| Expr::Apply(op, vec![expr])))
}

/// No row takes a word for a pair of floats, so a pair is made of its lanes.
fn pair_maker(ty: Ty) -> Option<&'static Op> {
    ["__halves2half2", "__halves2bfloat162", "make_float2"]
        .into_iter()
        .flat_map(ops::spelled)
        .find(|op| op.result == ty)
}

/// Makes trees over common leaves.
pub struct Lifter<'a> {
    cutter: &'a Cutter<'a>,
    pub leaves: Vec<Leaf>,
    /// The line that gives each open leaf its value, by the leaf's number.
    pub leaf_lines: Vec<(usize, usize)>,
    /// The leaf for each node, so that equal values share one.
    inputs: FxHashMap<Id, Expr>,
}

impl<'a> Lifter<'a> {
    pub fn new(cutter: &'a Cutter) -> Lifter<'a> {
        Lifter { cutter, leaves: Vec::new(), leaf_lines: Vec::new(), inputs: FxHashMap::default() }
    }

    fn leaf(&mut self, leaf: Leaf) -> Expr {
        self.leaves.push(leaf);
        Expr::Leaf(self.leaves.len() - 1, leaf.ty)
    }

    /// The tree of a node that has a step. Operands that are not among `members` become leaves.
    pub fn tree(&mut self, id: Id, members: &[Id]) -> Option<Expr> {
        let (node, step) = (&self.cutter.graph.nodes[id], self.cutter.steps[id]?);
        if let Some(tree) = self.predicated(node, members) {
            return Some(tree);
        }
        let (op, args) = match step {
            Step::Cast(from, to) => return reinterpreted(self.operand(node.args[0], from, members), to),
            Step::Call(op) => {
                return Some(Expr::Apply(
                    op,
                    op.params.iter().map(|&it| self.leaf(Leaf::open(it, Binding::Memory))).collect(),
                ));
            }
            Step::Choice(op) => (op, vec![node.args[1], node.args[2], node.args[0]]),
            Step::Row(op) => (op, node.args.clone()),
        };
        Some(Expr::Apply(
            op,
            args.into_iter().zip(&op.params).map(|(arg, &ty)| self.operand(arg, ty, members)).collect(),
        ))
    }

    /// An instruction under a guard as such, and not as a choice. The table has that form for some instructions.
    fn predicated(&mut self, node: &Node, members: &[Id]) -> Option<Expr> {
        let &[guard, inner, before] = node.args.as_slice() else { return None };
        let is_predicated = node.form() == Some(form::PREDICATED) && (members.contains(&inner) || members.len() == 1);
        let Step::Row(plain) = self.cutter.steps[inner].filter(|_| is_predicated)? else { return None };
        let (op, is_negated) = ops::with_predicate(plain)?;
        let args = [guard, before].into_iter().chain(self.cutter.graph.nodes[inner].args.iter().copied());
        let mut args: Vec<Expr> = args.zip(&op.params).map(|(arg, &ty)| self.operand(arg, ty, members)).collect();
        if is_negated {
            args[0] = Expr::Apply(ops::spelled("ptx_not_pred").next()?, vec![args[0].clone()]);
        }
        Some(Expr::Apply(op, args))
    }

    fn operand(&mut self, id: Id, ty: Ty, members: &[Id]) -> Expr {
        let node = &self.cutter.graph.nodes[id];
        let is_pair = node.form() == Some(form::PACK) && node.args.len() == 2 && members.contains(&id);
        if let Kind::Constant(bits) = node.kind {
            return self.leaf(Leaf::literal(Value::from_bits(ty, bits.into())));
        } else if let Some(op) = is_pair.then(|| pair_maker(ty)).flatten() {
            let lanes = node.args.iter().zip(&op.params).map(|(&arg, &lane)| self.operand(arg, lane, members));
            return Expr::Apply(op, lanes.collect());
        } else if let Some(tree) = members.contains(&id).then(|| reinterpreted(self.tree(id, members)?, ty)).flatten() {
            return tree;
        }
        let is_parameter = matches!(node.kind, Kind::Parameter(..)) && self.cutter.graph.is_kernel;
        let (term, binding) =
            (self.cutter.first_equals[id], if is_parameter { Binding::Parameter } else { Binding::Memory });
        let earlier = self.inputs.get(&term).and_then(|leaf| reinterpreted(leaf.clone(), ty));
        earlier.unwrap_or_else(|| {
            self.leaf_lines.push((self.leaves.len(), node.place.line));
            let leaf = self.leaf(Leaf::open(ty, binding));
            self.inputs.insert(term, leaf.clone());
            leaf
        })
    }
}
