//! The rows that are PTX instructions. Their meaning is that of the PTX ISA, and where it is open they give no result.

mod arithmetic;
mod bits;
mod carry;
mod compare;
mod convert;
mod float;
mod inline_asm;
mod instruction;
mod mixture;
mod modifiers;
mod pair_bits;
mod predicated;
mod sections;
mod short_code;
mod small_floats;
mod video;
mod video_simd;

pub use inline_asm::AsmCall;
pub use instruction::Instruction;
pub use mixture::among_ordinary_code;
pub(super) use pair_bits::rows as pair_moves;
pub use predicated::{with_predicate, without_predicate};
pub use short_code::{EXTRA_BITS, computes_in_16_bits, shows_extra_bits};

use super::{Domain, LeastArch, Op, Reference};
use crate::number::Ty::{self, BF16, Bfloat2, Bool, F16, F32, F64, Float2, Half2, I16, I32, I64, U16, U32, U64};
use rustc_hash::FxHashSet;
use std::sync::Arc;

const INTEGERS: [Ty; 6] = [I32, U32, I64, U64, I16, U16];
/// The types of the instructions that work on bare bits.
const WORDS: [Ty; 3] = [U32, U64, U16];

pub(super) fn rows() -> Vec<Op> {
    let mut rows = [arithmetic::rows(), bits::rows(), carry::rows(), compare::rows(), convert::rows()].concat();
    rows.extend(float::rows());
    rows.extend(predicated::rows(&rows));
    // Only now, since the sample of predicated rows counts these, and stored cases name its rows.
    for op in rows.iter_mut().filter(|op| op.concept == "abs") {
        op.instruction.iter_mut().for_each(|it| it.is_total = false);
    }
    rows.extend(video::rows().into_iter().chain(video_simd::rows()));
    // A sample of forms may hold one twice.
    let mut seen = FxHashSet::default();
    rows.retain(|op| {
        seen.insert(op.instruction.as_ref().map(|it| (it.template.clone(), op.params.clone(), op.result)))
    });
    rows
}

/// The rows that no architecture before sm_100 has.
pub(super) fn rows_from_sm_100() -> Vec<Op> {
    [float::rows_from_sm_100(), small_floats::rows_from_sm_100(), arithmetic::rows_from_sm_120()].concat()
}

/// What PTX calls the type.
fn type_name(ty: Ty) -> String {
    match ty {
        Bool => "pred".into(),
        F16 | F32 | F64 => format!("f{}", ty.width()),
        BF16 => "bf16".into(),
        Half2 => "f16x2".into(),
        Bfloat2 => "bf16x2".into(),
        Float2 => "f32x2".into(),
        _ => format!("{}{}", if ty.is_signed_integer() { 's' } else { 'u' }, ty.width()),
    }
}

/// The reference of an instruction on integers that is specified for every input.
fn total(exact: impl Fn(&[i128]) -> i128 + Send + Sync + 'static) -> Reference {
    Reference::Integer(Arc::new(move |x| Some(exact(x))))
}

/// The least and the greatest integer of a width.
fn range(width: u32, is_signed: bool) -> (i128, i128) {
    if is_signed { (-1 << (width - 1), (1 << (width - 1)) - 1) } else { (0, (1 << width) - 1) }
}

fn saturated(value: i128, width: u32, is_signed: bool) -> i128 {
    let (least, greatest) = range(width, is_signed);
    value.clamp(least, greatest)
}

/// A modifier's text, if it is present.
fn when(is_present: bool, modifier: &str) -> &str {
    if is_present { modifier } else { "" }
}

/// Fixed choices for an instruction that has too many forms to list. Stored cases name the rows that come of them, so
/// the choices for a number never change.
struct Sample(u64);

impl Sample {
    fn number(number: usize) -> Sample {
        Sample(number as u64)
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0 = (self.0 ^ self.0 >> 29).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (self.0 >> 40) as usize % limit
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
    }
}

impl Op {
    fn with_instruction(mut self, edit: impl FnOnce(&mut Instruction)) -> Op {
        self.instruction.as_mut().map(edit).expect("the row is an instruction");
        self
    }

    /// For a row whose text is not its opcode with plain operands. `suffix` tells its name from the others.
    fn written(self, suffix: &str, template: String) -> Op {
        let name = format!("{}{}", self.name, suffix.replace('.', "_"));
        self.named(name).with_instruction(|it| it.template = template)
    }

    fn on_arch(mut self, number: u32) -> Op {
        self.least_arch.number = self.least_arch.number.max(number);
        self
    }

    /// For a row that needs the suffix `a` or `f` on that architecture, and on each later one.
    fn on_arch_with_suffix(self, number: u32) -> Op {
        Op { least_arch: LeastArch { number, needs_suffix: true }, ..self }
    }

    /// For a row that PTX ISA 9.0 lacks. Version 9.n of the ISA came with CUDA 13.n.
    fn since_isa_9(self, minor: u32) -> Op {
        let stem = self.documented_name().split('.').next().unwrap_or_default();
        let source = format!("PTX ISA 9.{minor} ({stem})").leak();
        self.source(source).since(13, minor)
    }

    /// Some inputs have no specified result, or more than one.
    fn partial_if(self, is_partial: bool) -> Op {
        self.with_instruction(|it| it.is_total &= !is_partial)
    }

    fn on_registers_only(self) -> Op {
        self.with_instruction(|it| it.takes_immediates = false)
    }

    /// The result is specified only while a parameter is below `count`.
    fn limited(self, param: usize, count: usize) -> Op {
        let Reference::Integer(exact) = self.reference.clone() else { unreachable!("only integers have limits") };
        let reference = Reference::Integer(Arc::new(move |x| exact(x).filter(|_| x[param] < count as i128)));
        Op { reference, ..self }.with_instruction(|it| it.limits.push((param, count)))
    }

    fn on_packed_words(self, count: usize) -> Op {
        (0..count).fold(self, |op, param| op.domain(param, Domain::Lanes))
    }
}
