//! The family that mixes values and branches which are the same in a block or a warp with those that are not.
//!
//! The builder knows how uniform each variable and each place in the code is, so a warp operation or a barrier stands only
//! where all its threads arrive together.

use super::builder::{Builder, INTEGERS, Local, Uniformity};
use super::control::{self, assignable};
use super::{Maker, some_of};
use crate::kernel::node::{Node, Role};
use crate::number::Ty;

/// Each with its chance of being in a kernel, in percent.
const MAKERS: [(u32, Maker); 13] = [
    (80, control::assignment),
    (70, control::branch),
    (40, control::counted_loop),
    (60, shuffle),
    (30, shuffle),
    (50, vote),
    (25, reduction),
    (25, exchange),
    (15, barrier_vote),
    (15, early_return),
    (20, jump),
    (35, loop_until),
    (20, one_lane),
];

pub fn body(b: &mut Builder) -> Vec<Node> {
    b.start_kernel(&[(1, 32), (2, 64), (3, 96)]);
    let places = [
        ("blockIdx.x", Uniformity::Block),
        ("(threadIdx.x >> 5)", Uniformity::Warp),
        ("(threadIdx.x & 31)", Uniformity::Thread),
    ];
    for (place, uniformity) in places {
        let (name, ty) = (b.name("in"), b.pick(&INTEGERS));
        let array = b.array(name, ty, 32, true);
        let loaded = Local::new(format!("{}[{place}]", b.pointer_to(array, 0, 50)), ty);
        b.scope.locals.extend([Local::new(place, Ty::U32), loaded].map(|it| Local { uniformity, ..it }));
    }
    b.scope.makers = [some_of(b, &MAKERS), some_of(b, &control::MAKERS)].concat();
    let variables = Vec::from_iter((0..4).filter_map(|_| control::declaration(b)));
    [variables, b.statements(4..=8), b.final_stores()].concat()
}

/// Gives the result of a call to a variable that may take it, or to a new one.
fn keep(b: &mut Builder, call: Node, ty: Ty, uniformity: Uniformity) -> Node {
    if let Some(it) = assignable(b).filter(|it| it.uniformity >= uniformity && b.chance(60)) {
        return Node::statement(&format!("{} {} $;\n", it.text, b.pick(&["=", "=", "^="])), [call]);
    }
    let (name, uniformity) = (b.name("v"), uniformity.max(b.scope.uniformity));
    let kept = Local { uniformity, ..Local::mutable(&name, ty) };
    let shown = b.store(kept.node());
    b.scope.locals.push(kept);
    Node::list(Role::Fixed, [Node::definition(&name, &format!("{ty} {name} = $;\n"), [call]), shown])
}

fn call(template: &str, children: impl IntoIterator<Item = Node>) -> Node {
    Node::new(Role::Replaceable("1".into()), template, children)
}

/// An operand of a warp operation, if one may stand here.
fn operand(b: &mut Builder, types: &[Ty]) -> Option<Node> {
    let uniformity = (b.scope.uniformity <= Uniformity::Warp).then(|| b.some_uniformity())?;
    let depth = b.rng.usize(..2);
    Some(b.uniform_value(uniformity, depth).cast(b.pick(types)))
}

fn shuffle(b: &mut Builder) -> Option<Node> {
    let (value, way) = (operand(b, &[Ty::I32, Ty::U32, Ty::U32, Ty::U64])?, b.pick(&["", "", "_up", "_down", "_xor"]));
    let (ty, width, own) = (value.ty(), b.pick(&[32, 32, 32, 16, 8, 2]), b.some_uniformity());
    let lane = if b.chance(50) { b.literal(Ty::I32) } else { b.uniform_value(own, 0) };
    let is_same = way.is_empty() && width == 32 && own <= Uniformity::Warp;
    let call = call(&format!("__shfl{way}_sync(~0u, @, @ & 31, {width})"), [value, lane]);
    Some(keep(b, call, ty, if is_same { Uniformity::Warp } else { Uniformity::Thread }))
}

fn vote(b: &mut Builder) -> Option<Node> {
    let (value, way) = (operand(b, &[Ty::U32, Ty::U64])?, b.pick(&["ballot", "ballot", "any", "all", "match_any"]));
    let (uniformity, is_match) = (b.some_uniformity(), way == "match_any");
    let operand = if is_match { value } else { b.condition(uniformity, 1) };
    let call = call(&format!("__{way}_sync(~0u, @)"), [operand]);
    Some(keep(b, call, Ty::U32, if is_match { Uniformity::Thread } else { Uniformity::Warp }))
}

fn reduction(b: &mut Builder) -> Option<Node> {
    let way = (b.arch >= 80).then(|| b.pick(&["add", "min", "max", "and", "or", "xor"]))?;
    let value = operand(b, if way.starts_with('m') { &[Ty::I32, Ty::U32] } else { &[Ty::U32] })?;
    let ty = value.ty();
    Some(keep(b, call(&format!("__reduce_{way}_sync(~0u, @)"), [value]), ty, Uniformity::Warp))
}

/// Each thread of the block puts a value into shared memory, and takes another's.
fn exchange(b: &mut Builder) -> Option<Node> {
    let (array, ty) = ((b.scope.uniformity == Uniformity::Block).then(|| b.name("s"))?, b.pick(&INTEGERS));
    b.prologue.push(Node::definition(&array, &format!("__shared__ {ty} {array}[{}];\n", b.threads), []));
    let (value, uniformity) = (b.value(1), b.some_uniformity());
    let other = Node::integer(ty, &format!("{array}[@ % blockDim.x]"), [b.uniform_value(uniformity, 1).cast(Ty::U32)]);
    let (name, template) = (b.name("v"), format!("__syncthreads();\n{array}[threadIdx.x] = $;\n__syncthreads();\n"));
    let taken = Local { uniformity, ..Local::new(&name, ty) };
    let node = Node::statement(
        &format!("{template}const {ty} {name} = $;\n$"),
        [value, Node { role: Role::Fixed, ..other }, b.store(taken.node())],
    );
    b.scope.locals.push(taken);
    Some(node.defining(&name))
}

fn barrier_vote(b: &mut Builder) -> Option<Node> {
    let way = (b.scope.uniformity == Uniformity::Block).then(|| b.pick(&["count", "and", "or"]))?;
    let call = call(&format!("__syncthreads_{way}(@)"), [b.condition(Uniformity::Thread, 1)]);
    Some(keep(b, call, Ty::I32, Uniformity::Block))
}

fn early_return(b: &mut Builder) -> Option<Node> {
    let condition = (b.scope.uniformity == Uniformity::Block).then(|| b.condition(Uniformity::Block, 1))?;
    Some(Node::statement("if ($) return;\n", [condition]))
}

/// A jump over some statements, out of a branch that lies among them.
fn jump(b: &mut Builder) -> Option<Node> {
    let (label, uniformity) = (b.name("end"), b.may_nest().map(|()| b.some_uniformity())?);
    let [outer, inner] = [(); 2].map(|()| b.condition(uniformity, 1));
    let [first, second] = [(); 2].map(|()| b.block(uniformity, 1..=2));
    let template = format!("{{\nif ($) {{\n$if ($) goto {label};\n}}\n$}}\n{label}:;\n");
    Some(Node::statement(&template, [outer, first, inner, second]))
}

/// A loop that its data ends, or else its count of rounds.
fn loop_until(b: &mut Builder) -> Option<Node> {
    let (rounds, uniformity) = (b.name("i"), b.may_nest().map(|()| b.some_uniformity())?);
    let (condition, most) = (b.condition(uniformity, 1), b.rng.u32(2..9));
    let body = b.in_block(|b| {
        b.scope.is_in_loop = true;
        b.scope.locals.push(Local { uniformity, ..Local::new(&rounds, Ty::I32) });
        b.block(uniformity, 2..=3)
    });
    let node = match b.chance(50) {
        true => Node::statement(
            &format!("for (int {rounds} = 0; @ && {rounds} < {most}; {rounds}++) {{\n$}}\n"),
            [condition, body],
        ),
        false => Node::statement(
            &format!("int {rounds} = 0;\ndo {{\n$}} while (++{rounds} < {most} && @);\n"),
            [body, condition],
        ),
    };
    Some(node.defining(&rounds))
}

/// Code for one thread of each warp or block, in which the compiler may take every value for uniform.
fn one_lane(b: &mut Builder) -> Option<Node> {
    let test = b
        .may_nest()
        .map(|()| b.pick(&["threadIdx.x == 0", "(threadIdx.x & 31) == 0", "threadIdx.x < 32", "threadIdx.x == 1"]))?;
    Some(Node::statement(&format!("if ({test}) {{\n$}}\n"), [b.block(Uniformity::Thread, 1..=3)]))
}
