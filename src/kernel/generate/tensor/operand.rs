//! Expressions for one register of a matrix. None makes an element larger than those of its operands.

use super::assembly::{Assembly, function, vector};
use super::element::{BF16, Element, F16, F32, F64, S32, TF32};
use super::{Feature, Tensors};
use crate::kernel::generate::builder::{Builder, Uniformity};
use crate::kernel::launch::Variable;
use crate::kernel::node::{Node, Role};
use crate::number::{Ty, Value};

/// Of an addend that is no result.
pub const LARGEST_ADDEND: i64 = 8;

/// A register of A or B, or one of C or D.
#[derive(Clone, Copy, PartialEq, strum::IntoStaticStr)]
pub enum Term {
    Factor,
    Addend,
}

fn fixed(template: &str, children: impl IntoIterator<Item = Node>) -> Node {
    Node::new(Role::Fixed, template, children)
}

/// The ways to change the signs or the places of elements. The functions are those of [`Tensors::define_functions`].
fn rearrangements(element: Element, arch: u32) -> Vec<String> {
    let signs = element.signs();
    let mut all = Vec::from(match element {
        F32 => ["-@", "-@", "fabsf($)", "-fabsf($)", "fmaxf($, $)", "@ * -1.0f"].map(String::from),
        F64 => ["-@", "-@", "fabs($)", "-fabs($)", "fmin($, $)", "@ * -1.0"].map(String::from),
        S32 => ["-@", "-@", "abs($)", "-abs($)", "max($, $)", "@ / 2"].map(String::from),
        _ if !element.is_float() => ["~@", "-@", "@ ^ @", "@ & @", "@ + @", "@ ^ 0x80000000u"].map(String::from),
        _ => [
            "neg_f32($)".into(),
            "abs_f32($)".into(),
            "@ ^ 0x80000000u".into(),
            format!("@ ^ {signs:#x}u"),
            format!("@ | {signs:#x}u"),
            format!("@ & {:#x}u", !signs as u32),
        ],
    });
    // A register of narrower elements may be a subnormal float, which C++ flushes under `-ftz`.
    if element == TF32 {
        all.extend(["-", "fabsf"].map(|it| format!("__float_as_uint({it}(__uint_as_float($)))")));
    }
    if element.width <= 16 {
        all.extend(["@ << 16", "@ >> 16", "(@ & 0xffffu) | @ << 16"].map(String::from));
    }
    if element == F16 || (element == BF16 && arch >= 80) {
        all.extend(["neg", "neg", "abs"].map(|it| format!("{it}_{}x2($)", element.name)));
    }
    all
}

impl Tensors {
    pub fn element(&self, term: Term) -> Element {
        if term == Term::Factor { self.factors[0] } else { self.addend }
    }

    /// Those that nothing calls are left out again.
    pub fn define_functions(&self, b: &mut Builder) {
        for opcode in ["neg.f32", "abs.f32", "neg.f16x2", "abs.f16x2", "neg.bf16x2", "abs.bf16x2"] {
            b.definitions.push(function(&opcode.replace('.', "_"), opcode, Ty::U32, Ty::U32, &["x"]));
        }
        let (element, pair) = (self.factors[0], ["x", "y"]);
        b.definitions.push(match element.width {
            8 => function("repack", &format!("cvt.rn.satfinite.{}x2.f32", element.name), Ty::U16, Ty::F32, &pair),
            16 => function("repack", &format!("cvt.rn.{}x2.f32", element.name), Ty::U32, Ty::F32, &pair),
            _ => function("repack", "cvt.rna.tf32.f32", Ty::U32, Ty::F32, &["x"]),
        });
        let text = "__device__ unsigned plain_zeros(unsigned x, unsigned m) { return x & (((x & m) + m) | m); }\n";
        b.definitions.push(Node::definition("plain_zeros", text, []));
    }

    /// The two 8-bit floats spell only 0, 2 and -2 alike.
    fn encode(&self, term: Term, number: i64) -> u64 {
        let is_mixed = term == Term::Factor && self.has_mixed_floats();
        self.element(term).encode(if is_mixed { 2 * number.signum() } else { number })
    }

    fn bits(&self, b: &mut Builder, term: Term, is_even: bool) -> u64 {
        let element = self.element(term);
        let largest = if term == Term::Factor { self.largest_factor as i64 } else { LARGEST_ADDEND };
        let mut own = || {
            let any = b.rng.i64(-largest..=largest);
            let number = if is_even { b.pick(&[0, 1, 1, -1, -1, any, any]) } else { any };
            let is_negative_zero = number == 0 && element.is_float() && b.chance(15);
            self.encode(term, number) | u64::from(is_negative_zero) << (element.width - 1)
        };
        let first = own();
        element.pack(|| if is_even { first } else { own() })
    }

    /// A constant array that has eight registers for each thread.
    pub fn input_array(&self, b: &mut Builder, term: Term) -> String {
        let (name, ty) = (b.name("in"), self.element(term).ty);
        let array = b.array(name, Ty::U32, (8 * b.blocks * b.threads) as usize, true);
        let values = array.values.iter().map(|_| Value::from_bits(ty, self.bits(b, term, false).into())).collect();
        b.pointer_to(Variable { ty, values, ..array }, 0, 30)
    }

    /// A literal, a parameter or a load. Often it is one that the kernel has elsewhere too.
    pub fn given(&mut self, b: &mut Builder, term: Term) -> String {
        let earlier = Vec::from_iter(self.given.iter().filter(|it| it.0 == term).map(|it| it.1.clone()));
        if !earlier.is_empty() && b.chance(40) {
            return b.pick(&earlier);
        }
        let (element, is_even) = (self.element(term), b.chance(65));
        let bits = self.bits(b, term, is_even);
        let text = if self.draws(b, Feature::Literal, 60) {
            element.literal(bits)
        } else if self.draws(b, Feature::Parameter, 50) {
            b.scalar(element.ty, bits.into()).text
        } else {
            let start = b.pick(&["id + ", "id + ", "id * 4 + ", ""]);
            format!("{}[{start}{}]", self.inputs[term as usize], b.rng.u32(..13))
        };
        self.given.push((term, text.clone()));
        text
    }

    /// The registers of each array of this kind that is in scope.
    pub fn fragments(b: &Builder, term: Term) -> Vec<Vec<String>> {
        let own = b.scope.others.iter().filter(|it| it.0 == <&str>::from(term));
        own.map(|(_, name, length)| (0..*length).map(|index| format!("{name}[{index}]")).collect()).collect()
    }

    pub fn fragment(b: &mut Builder, term: Term) -> Vec<String> {
        b.pick(&Tensors::fragments(b, term))
    }

    /// It may become zeros, ones, or any expression of its kind within it.
    pub fn shrinkable(&self, term: Term, template: &str, children: impl IntoIterator<Item = Node>) -> Node {
        let element = self.element(term);
        let wrap = |inner, number| {
            Node::list(Role::Replaceable(element.literal(element.pack(|| self.encode(term, number)))), [inner])
        };
        [1, 0].into_iter().fold(Node::new(Role::Sort(term.into()), template, children), wrap)
    }

    /// A factor out of results. Unless the caller has room for their size, they are made small first.
    pub fn repacked(&mut self, b: &mut Builder, has_room: bool) -> Option<Node> {
        let template = match (self.factors[0], self.addend) {
            (_, S32) => return Some(fixed("(unsigned)@", [self.register(b, Term::Addend, 0)])),
            (F16, F16) if has_room => "@",
            (F64, _) => "@",
            (TF32, _) => b.pick(&["__float_as_uint($)", "repack($)"]),
            (_, F32) if b.arch < 80 || self.has_mixed_floats() => return None,
            (F16 | BF16, F32) => "repack($, $)",
            (_, F32) => "repack($, $) * 0x10001u",
            _ => return None,
        };
        let small = format!("({})((long long)@ % {})", self.addend.ty, self.largest_factor + 1);
        let mut own = |_| fixed(if has_room { "$" } else { &small }, [self.register(b, Term::Addend, 0)]);
        Some(fixed(template, Vec::from_iter(template.matches(['$', '@']).map(&mut own))))
    }

    /// A factor out of the tile or out of results, or a factor as an addend.
    fn borrowed(&mut self, b: &mut Builder, term: Term) -> Option<Node> {
        match (term, self.factors[0], self.addend) {
            (Term::Factor, ..) if self.is_tile_free && b.chance(15) => Some(Tensors::tile_word(b)),
            (Term::Factor, ..) if self.draws(b, Feature::Repacked, 20) => self.repacked(b, false),
            (Term::Addend, F16, F16) | (Term::Addend, F64, _) if self.draws(b, Feature::Shared, 15) => {
                Some(self.register(b, Term::Factor, 0))
            }
            (Term::Addend, TF32, _) if self.draws(b, Feature::Shared, 15) => {
                Some(fixed("__uint_as_float($)", [self.register(b, Term::Factor, 0)]))
            }
            _ => None,
        }
    }

    pub fn register(&mut self, b: &mut Builder, term: Term, depth: usize) -> Node {
        if depth > 0 && self.draws(b, Feature::Rearranged, 40) {
            let template = b.pick(&rearrangements(self.element(term), b.arch));
            let operands = Vec::from_iter(template.matches(['$', '@']).map(|_| self.register(b, term, depth - 1)));
            return self.shrinkable(term, &template, operands);
        }
        if depth > 0 && self.draws(b, Feature::Selected, 25) {
            let condition = b.condition(b.scope.uniformity.max(Uniformity::Warp), 0);
            let [first, second] = [(); 2].map(|()| self.register(b, term, depth - 1));
            return self.shrinkable(term, "@ ? @ : @", [condition, first, second]);
        }
        if let Some(borrowed) = (depth > 0).then(|| self.borrowed(b, term)).flatten() {
            return self.shrinkable(term, "$", [borrowed]);
        }
        let variables = Tensors::fragments(b, term).concat();
        let text = if !variables.is_empty() && b.chance(65) { b.pick(&variables) } else { self.given(b, term) };
        self.shrinkable(term, &text, [])
    }

    /// So many registers of a fragment, in order or not. If it is too short, some come twice.
    pub fn some_of_fragment(&self, b: &mut Builder, term: Term, count: usize) -> Vec<String> {
        let mut registers = Tensors::fragment(b, term);
        if self.draws(b, Feature::Permuted, 50) {
            b.rng.shuffle(&mut registers);
        }
        registers.into_iter().cycle().take(count).collect()
    }

    /// Adds the inputs for one matrix, and gives its operand.
    pub fn matrix(&mut self, b: &mut Builder, assembly: &mut Assembly, term: Term, count: usize) -> String {
        let values = if self.draws(b, Feature::Shared, 35) {
            Vec::from_iter((0..b.pick(&[1, 1, 2]).min(count)).map(|_| self.register(b, term, 2)))
        } else if b.chance(50) {
            Vec::from_iter((0..count).map(|_| self.register(b, term, 2)))
        } else {
            // All registers get the same change, which the instruction may then take over.
            let mut changes = rearrangements(self.element(term), b.arch);
            changes.retain(|it| it.matches(['$', '@']).count() == 1);
            let change = if self.draws(b, Feature::Rearranged, 50) { b.pick(&changes) } else { "$".into() };
            let own = |it: &String| self.shrinkable(term, &change, [Node::text(Role::Sort(term.into()), it)]);
            self.some_of_fragment(b, term, count).iter().map(own).collect()
        };
        let mut names = Vec::from_iter(values.into_iter().map(|it| assembly.input(self.element(term).ty, it)));
        while names.len() < count {
            names.push(b.pick(&names));
        }
        vector(&names)
    }

    /// The statement that stores a register, without the signs of its zeros.
    pub fn shown(&self, b: &mut Builder, term: Term, register: Node) -> Node {
        let element = self.element(term);
        let template = match element.ty {
            Ty::F32 => "(int)@".into(),
            Ty::F64 => "(long long)@".into(),
            _ if element.is_float() => format!("plain_zeros($, {:#x})", !element.signs() as u32),
            _ => "$".to_string(),
        };
        b.store(fixed(&template, [register]))
    }
}
