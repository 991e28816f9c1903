//! Kernels around the matrix instructions, whose operands are literal, negated, shared or earlier results.
//!
//! A kernel has one type of factors and one of addends. All elements are small integers, so every sum is exact in any
//! order. Only the signs of zeros are open, and no store shows those.

mod assembly;
mod element;
mod operand;
mod product;
mod tile;

use super::builder::{Builder, Local, Uniformity};
use super::control;
use crate::kernel::launch::Variable;
use crate::kernel::node::{Node, Role};
use crate::number::{Ty, Value};
use element::{Element, F16, F64, FORMS, FP8_EXACT_SUM, Shape};
use operand::{LARGEST_ADDEND, Term};
use std::ops::RangeInclusive;

/// How often a statement may run, in all the loops around it.
const MOST_ROUNDS: u64 = 32;
const MOST_STATEMENTS: usize = 12;
/// The multiplications of the model, which takes about a tenth of a second for them.
const MOST_STEPS: u64 = 1 << 20;
const FACTOR_LENGTH: usize = 4;

/// What operands may be.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
    Literal,
    Parameter,
    Rearranged,
    Selected,
    Shared,
    Permuted,
    Repacked,
}

/// Each with its chance of being in a kernel, in percent.
const FEATURES: [(u32, Feature); 7] = [
    (65, Feature::Literal),
    (40, Feature::Parameter),
    (50, Feature::Rearranged),
    (25, Feature::Selected),
    (45, Feature::Shared),
    (45, Feature::Permuted),
    (30, Feature::Repacked),
];

/// As [`super::Maker`].
type Maker = fn(&mut Tensors, &mut Builder) -> Option<Node>;

const MAKERS: [(u32, Maker); 10] = [
    (40, Tensors::declaration),
    (40, Tensors::assignment),
    (25, Tensors::addition),
    (35, Tensors::store),
    (45, Tensors::store_of_given),
    (35, Tensors::branch),
    (55, Tensors::counted_loop),
    (20, Tensors::counted_loop),
    (15, Tensors::movmatrix),
    (10, Tensors::shuffle),
];
const TILE_MAKERS: [(u32, Maker); 4] =
    [(60, Tensors::ldmatrix), (35, Tensors::stmatrix), (15, Tensors::tile_store), (45, Tensors::copies)];

/// What one kernel has drawn, and how large its results may be by now.
struct Tensors {
    /// Of A and of B. A register may be in both.
    factors: [Element; 2],
    addend: Element,
    shapes: Vec<Shape>,
    has_wgmma: bool,
    /// The registers of an array of addends.
    addend_length: usize,
    features: Vec<Feature>,
    makers: Vec<Maker>,
    largest_factor: u64,
    /// No addend is larger once all that is written so far has run. Shrinking only makes less of it run.
    largest_result: u64,
    /// How often the code here may run.
    rounds: u64,
    statements_left: usize,
    steps_left: u64,
    /// Whether the kernel has a tile that nothing is writing.
    is_tile_free: bool,
    /// For each [`Term`], an array to load from, and one to store to.
    inputs: [String; 2],
    outputs: [String; 2],
    given: Vec<(Term, String)>,
}

fn drawn<T: Copy>(b: &mut Builder, table: &[(u32, T)]) -> Vec<T> {
    table.iter().filter(|it| b.chance(it.0)).map(|it| it.1).collect()
}

impl Tensors {
    fn new(b: &mut Builder) -> Tensors {
        let forms = FORMS.iter().filter(|it| it.shapes[0].2 <= b.arch.max(75));
        let form = b.pick(&Vec::from_iter(forms.flat_map(|it| std::iter::repeat_n(it, it.weight))));
        let (first, other, addend) = (b.pick(form.factors), b.pick(form.factors), b.pick(form.addends));
        let factors = [first, if b.chance(60) { other } else { first }];
        let has_wgmma = form.has_wgmma && b.arch == 90 && b.chance(35);
        let n = if has_wgmma { b.pick(&[8, 8, 8, 8, 16, 16, 24, 32]) } else { 8 };
        let largest_factor = match () {
            () if !first.is_float() => (1 << first.width) - 1,
            () if factors[0] != factors[1] => 2,
            () if addend == F16 || first.is_fp8() => b.pick(&[1, 1, 2]),
            () => b.pick(&[1, 2, 3, 7]),
        };
        let (inputs, outputs, given) = Default::default();
        Tensors {
            factors,
            addend,
            shapes: form.shapes.iter().copied().filter(|it| it.2 <= b.arch.max(75)).collect(),
            has_wgmma,
            addend_length: n / 2 / addend.per_register(),
            features: drawn(b, &FEATURES),
            makers: drawn(b, &MAKERS),
            largest_factor,
            largest_result: LARGEST_ADDEND as u64,
            rounds: 1,
            statements_left: MOST_STATEMENTS,
            steps_left: MOST_STEPS,
            is_tile_free: false,
            inputs,
            outputs,
            given,
        }
    }

    fn has_mixed_floats(&self) -> bool {
        self.factors[0].is_float() && self.factors[0] != self.factors[1]
    }

    fn draws(&self, b: &mut Builder, feature: Feature, percent: u32) -> bool {
        self.features.contains(&feature) && b.chance(percent)
    }

    /// For a statement that makes an addend larger by so much. `None` if a sum might then be rounded.
    fn make_room(&mut self, growth: u64) -> Option<()> {
        let limit = if self.factors[0].is_fp8() { FP8_EXACT_SUM } else { self.addend.exact };
        let largest = growth.saturating_mul(self.rounds).saturating_add(self.largest_result);
        (largest <= limit).then(|| self.largest_result = largest)
    }

    fn output_array(&self, b: &mut Builder, term: Term) -> String {
        let (name, ty) = (b.name("kept"), self.element(term).ty);
        let row = Variable { ty, values: vec![Value::zero(ty)], ..b.array(name, Ty::U32, 4, false) };
        b.pointer_to_rows(row, 30)
    }

    fn declare(&mut self, b: &mut Builder, term: Term) -> Node {
        let (start, length) = if term == Term::Factor { ("a", FACTOR_LENGTH) } else { ("d", self.addend_length) };
        let (name, ty) = (b.name(start), self.element(term).ty);
        let values = Vec::from_iter((0..length).map(|_| self.register(b, term, 1)));
        let template = format!("{ty} {name}[{length}] = {{{}}};\n", vec!["$"; length].join(", "));
        b.scope.others.push((term.into(), name.clone(), length));
        Node::definition(&name, &template, values)
    }

    fn declaration(&mut self, b: &mut Builder) -> Option<Node> {
        let term = b.pick(&[Term::Factor, Term::Addend]);
        Some(self.declare(b, term))
    }

    fn place(b: &mut Builder) -> (Term, String) {
        let term = b.pick(&[Term::Factor, Term::Addend]);
        let fragment = Tensors::fragment(b, term);
        (term, b.pick(&fragment))
    }

    fn assignment(&mut self, b: &mut Builder) -> Option<Node> {
        let (term, place) = Tensors::place(b);
        Some(Node::statement(&format!("{place} = $;\n"), [self.register(b, term, 2)]))
    }

    fn addition(&mut self, b: &mut Builder) -> Option<Node> {
        (self.addend != F16).then(|| self.make_room(LARGEST_ADDEND as u64))??;
        let (fragment, value) = (Tensors::fragment(b, Term::Addend), self.given(b, Term::Addend));
        Some(Node::statement(&format!("{} {}= {value};\n", b.pick(&fragment), b.pick(&["+", "-"])), []))
    }

    fn shuffle(&mut self, b: &mut Builder) -> Option<Node> {
        let (term, place) = (b.scope.uniformity <= Uniformity::Warp).then(|| Tensors::place(b))?;
        let (name, lane) = (b.pick(&["__shfl_sync", "__shfl_xor_sync"]), b.rng.u32(..32));
        Some(Node::statement(&format!("{place} = {name}(~0u, $, {lane});\n"), [self.register(b, term, 1)]))
    }

    fn store(&mut self, b: &mut Builder) -> Option<Node> {
        let term = b.pick(&[Term::Factor, Term::Addend, Term::Addend]);
        let value = self.register(b, term, 1);
        Some(self.shown(b, term, value))
    }

    /// It is stored as it is, so the compiler may take it from a register that is an operand too.
    fn store_of_given(&mut self, b: &mut Builder) -> Option<Node> {
        let (term, value) = (!self.given.is_empty()).then(|| b.pick(&self.given))?;
        Some(Node::statement(&format!("{}[id * 4 + {}] = {value};\n", self.outputs[term as usize], b.rng.u32(..4)), []))
    }

    /// The threads of a warp meet again after they have parted.
    fn branch(&mut self, b: &mut Builder) -> Option<Node> {
        let uniformity = b.may_nest().map(|()| b.pick(&[Uniformity::Block, Uniformity::Warp, Uniformity::Thread]))?;
        let is_parting = uniformity == Uniformity::Thread && b.scope.uniformity < uniformity;
        let mut parts = vec![b.condition(uniformity, 0), self.block(b, uniformity, 1..=2)];
        parts.extend(b.chance(40).then(|| self.block(b, uniformity, 1..=2)));
        let template = if parts.len() == 2 { "if ($) {\n$}\n" } else { "if ($) {\n$} else {\n$}\n" };
        Some(Node::statement(&format!("{template}{}", if is_parting { "__syncwarp();\n" } else { "" }), parts))
    }

    fn counted_loop(&mut self, b: &mut Builder) -> Option<Node> {
        let own = b.pick(&[Uniformity::Block, Uniformity::Block, Uniformity::Block, Uniformity::Warp]);
        let (uniformity, outer, mut is_empty) = (own.max(b.scope.uniformity), self.rounds, true);
        (uniformity <= Uniformity::Warp).then_some(())?;
        let repeated = control::loop_around(b, uniformity, |b| {
            self.rounds *= b.scope.locals.last().and_then(|it| it.values.as_ref()).map_or(0, Vec::len) as u64;
            let body = if self.rounds <= MOST_ROUNDS { self.statements(b, 1..=3) } else { Vec::new() };
            is_empty = body.is_empty();
            body
        });
        self.rounds = outer;
        repeated.filter(|_| !is_empty)
    }

    fn block(&mut self, b: &mut Builder, uniformity: Uniformity, count: RangeInclusive<usize>) -> Node {
        b.in_block(|b| {
            b.scope.uniformity = b.scope.uniformity.max(uniformity);
            Node::list(Role::Body, self.statements(b, count))
        })
    }

    fn statement(&mut self, b: &mut Builder) -> Option<Node> {
        self.statements_left = self.statements_left.checked_sub(1)?;
        let written = b.pick(&self.makers)(self, b);
        self.statements_left += usize::from(written.is_none());
        written
    }

    /// About so many, and then stores of the arrays that they declare.
    fn statements(&mut self, b: &mut Builder, count: RangeInclusive<usize>) -> Vec<Node> {
        let (count, known) = (b.rng.usize(count), b.scope.others.len());
        let written = Vec::from_iter((0..4 * count).filter_map(|_| self.statement(b)).take(count));
        [written, self.final_stores(b, known..b.scope.others.len())].concat()
    }

    /// For these arrays of the scope. Some registers are dead by then, and most factors are.
    fn final_stores(&self, b: &mut Builder, arrays: std::ops::Range<usize>) -> Vec<Node> {
        let (mut stores, arrays) = (Vec::new(), b.scope.others[arrays].to_vec());
        for (kind, name, length) in arrays {
            let term = if kind == <&str>::from(Term::Factor) { Term::Factor } else { Term::Addend };
            let percent = b.pick(if term == Term::Factor { &[0, 0, 30, 100] } else { &[50, 100, 100, 100] });
            let indices = Vec::from_iter((0..length).filter(|_| b.chance(percent)));
            let own = |index| self.shown(b, term, Node::text(Role::Fixed, format!("{name}[{index}]")));
            let all = Vec::from_iter(indices.into_iter().map(own));
            stores.push(Node::list(Role::Optional, all));
        }
        stores
    }
}

pub fn body(b: &mut Builder) -> Vec<Node> {
    let mut tensors = Tensors::new(b);
    let unit = if tensors.has_wgmma { 128 } else { 32 };
    b.start_kernel(&[(1, unit), (1, unit), (1, unit), (1, 2 * unit), (2, unit)]);
    b.scope.locals.push(Local { uniformity: Uniformity::Warp, ..Local::new("threadIdx.x / 32", Ty::U32) });
    tensors.inputs = [Term::Factor, Term::Addend].map(|it| tensors.input_array(b, it));
    tensors.outputs = [Term::Factor, Term::Addend].map(|it| tensors.output_array(b, it));
    tensors.define_functions(b);
    if tensors.has_wgmma || (tensors.addend != F64 && b.chance(45)) {
        tensors.define_tile(b);
        let percent = if tensors.has_wgmma { 40 } else { 100 };
        tensors.makers.extend(drawn(b, &TILE_MAKERS.map(|(own, maker)| (own * percent / 100, maker))));
    }
    let product: Maker = if tensors.has_wgmma { Tensors::wgmma } else { Tensors::mma };
    tensors.makers.extend(vec![product; 1 + tensors.makers.len() / 2]);
    tensors.makers.extend(drawn(b, &[(25, Tensors::mma as Maker)]));
    let terms = [Term::Factor, Term::Addend, b.pick(&[Term::Factor, Term::Addend])];
    let arrays = Vec::from_iter(terms[..b.rng.usize(2..=3)].iter().map(|&it| tensors.declare(b, it)));
    let statements = tensors.statements(b, 2..=6);
    let stores = tensors.final_stores(b, 0..arrays.len());
    [arrays, statements, stores].concat()
}
