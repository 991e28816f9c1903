//! Where the PTX ISA describes each instruction.

use super::Instruction;
use crate::number::Ty;
use crate::ops::{Group, Op, Reference};

/// A section's number, and the instructions of each of its subsections in order, with commas between subsections.
pub struct Section(&'static str, &'static str);

pub const INTEGER: Section = Section(
    "9.7.1",
    "add,sub,mul,mad,mul24,mad24,sad,div,rem,abs,neg,min,max,popc,clz,bfind,fns,brev,bfe,bfi,szext,bmsk,dp4a,dp2a",
);
pub const FLOAT: Section = Section("9.7.3", "testp,copysign,add,sub,mul,fma,mad,div,abs,neg,min,max,rcp,,sqrt");
pub const HALF: Section = Section("9.7.4", "add,sub,mul,fma,neg,abs,min,max");
pub const MIXED_PRECISION: Section = Section("9.7.5", "add,sub,fma");
pub const COMPARISON: Section = Section("9.7.6", "set,setp,selp,slct");
pub const HALF_COMPARISON: Section = Section("9.7.7", "set,setp");
pub const LOGIC: Section = Section("9.7.8", "and,or,xor,not,cnot,lop3,shf,shl,shr");
/// The first `mov` is the plain one, which is only ever part of a row.
pub const MOVEMENT: Section = Section("9.7.9", ",,,mov,,,prmt,,,,,,,,,,,,,,cvt,cvt.pack");
pub const SCALAR_VIDEO: Section = Section("9.7.18.1", "vadd vsub vabsdiff vmin vmax,vshl vshr,vmad,vset");
pub const SIMD_VIDEO: Section = Section(
    "9.7.18.2",
    "vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2,vset2,vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4,vset4",
);

pub const CONVERSIONS: &str = "PTX ISA 9.0, 6.5.1 (table 15) and 9.7.9.21 (cvt)";
pub const CARRY: &str = "PTX ISA 9.0, 9.7.2 (extended-precision integer arithmetic)";

/// The row of an opcode with its modifiers and types, such as `mul.hi.s32`.
pub fn row(opcode: &str, params: &[Ty], result: Ty, reference: Reference) -> Op {
    let op = Op::new(format!("ptx_{}", opcode.replace('.', "_")), params, result, reference);
    Op { group: Group::Ptx, instruction: Some(Instruction::new(opcode, params.len())), ..op }
}

impl Section {
    /// A row that cites the last subsection whose instruction starts the opcode.
    pub fn row(&self, opcode: &str, params: &[Ty], result: Ty, reference: Reference) -> Op {
        let starts = |name: &&str| opcode.strip_prefix(name).is_some_and(|rest| rest.starts_with('.'));
        let found = self.1.split(',').zip(1..).filter_map(|(names, n)| Some((names.split(' ').find(starts)?, n)));
        let (name, subsection) = found.last().unwrap_or_else(|| panic!("section {} has no `{opcode}`", self.0));
        row(opcode, params, result, reference).source(format!("PTX ISA 9.0, {}.{subsection} ({name})", self.0).leak())
    }
}
