//! The intrinsics that sm_100 has for `float2`. Their header defines each lane by the intrinsic for one float.

use super::intrinsics::MODES;
use super::{BaseOps, Group, LeastArch, Op};
use crate::number::Ty::Float2;

const HEADER: &str = "crt/sm_100_rt.h of CUDA 13.0";

pub fn rows(lender: &BaseOps) -> Vec<Op> {
    let mut rows = Vec::new();
    for (mode, ..) in MODES {
        for (stem, scalar_stem) in [("fadd", "fadd"), ("fmul", "fmul"), ("ffma", "fmaf")] {
            let scalar = lender.named(&format!("__{scalar_stem}_{mode}"));
            let op = scalar.composed(&vec![Float2; scalar.params.len()], Float2, scalar.on_lanes());
            let op = Op { group: Group::Float2, least_arch: LeastArch::plain(100), ..op };
            rows.push(op.named(format!("__{stem}2_{mode}")).source(HEADER).since(12, 8));
        }
    }
    rows
}
