//! The documents that rows and rules cite.

use super::{Family, Group, Op, Syntax};
use crate::number::Ty;

pub const GUIDE: &str = "CUDA Programming Guide 13.1, 5.5.7 (standard functions)";
pub const GUIDE_NON_STANDARD: &str = "CUDA Programming Guide 13.1, 5.5.8 (non-standard functions)";
pub const GUIDE_OPERATORS: &str = "CUDA Programming Guide 13.1, 5.5.6 (operators follow IEEE 754)";
pub const GUIDE_DIRECTED: &str = "CUDA Programming Guide 13.1, 5.5.9.1 (intrinsics with a rounding mode)";
pub const GUIDE_FAST: &str = "CUDA Programming Guide 13.1, 5.5.9.2 (single-precision intrinsics)";
/// For conversions, comparisons and negation, which 5.5.6 does not name. C++ leaves their rounding and NaNs open.
pub const GUIDE_IEEE: &str = "CUDA Programming Guide 13.1, 5.5.1.7 and 5.5.3 (the GPU follows IEEE 754)";
pub const GUIDE_SPECIAL_VALUES: &str = "CUDA Programming Guide 13.1, 5.5.1.3 (special values)";
pub const GUIDE_NAN_COMPARISON: &str = "CUDA Programming Guide 13.1, 5.5.1.3 and 5.5.4 (NaNs are defined values)";
pub const OLDER_GUIDE: &str = "CUDA C++ Programming Guide 13.0, 17.1 (standard functions)";
pub const OLDER_GUIDE_FAST: &str = "CUDA C++ Programming Guide 13.0, 17.2 (intrinsics)";

pub const MATH_HEADER: &str = "crt/math_functions.h of CUDA 13.0";
pub const DEVICE_HEADER: &str = "crt/device_functions.h of CUDA 13.0";
/// For what the header of 13.0 lacks, leaves open or describes wrongly.
pub const NEWER_DEVICE_HEADER: &str = "crt/device_functions.h of CUDA 13.5";
pub const SM_20_HEADER: &str = "sm_20_intrinsics.h of CUDA 13.0";
pub const HALF_HEADER: &str = "cuda_fp16.h of CUDA 13.0";
pub const BFLOAT16_HEADER: &str = "cuda_bf16.h of CUDA 13.0";
pub const FLOAT128_HEADER: &str = "crt/device_fp128_functions.h of CUDA 13.0";

pub const NVCC_FTZ: &str = "nvcc --help of CUDA 13.0, on --ftz";

pub const CPP: &str = "ISO C++17, clauses 7 and 8 (conversions and expressions)";
pub const CPP_CONDITIONAL: &str = "ISO C++17, expr.cond (the conditional operator)";
/// C++17 leaves it to the compiler what a signed type gets from a value that it cannot hold.
pub const CPP_WRAPPING: &str = "ISO C++20, conv.integral (integer conversions wrap around)";

impl Op {
    /// The document that defines the operation and lists its special cases, where `source` only gives its error.
    pub fn header(&self) -> &'static str {
        let is_in_guide = self.source.contains("Programming Guide");
        match self.group {
            _ if !is_in_guide || self.syntax != Syntax::Call => self.source,
            Group::Half => HALF_HEADER,
            Group::Bfloat16 => BFLOAT16_HEADER,
            Group::Float128 => FLOAT128_HEADER,
            Group::Float2 | Group::Fp8 | Group::Complex | Group::Ptx | Group::Helper => self.source,
            // No header describes `abs` of a float, which is `fabs` by another name.
            Group::BuiltIn if self.name == "abs" => self.source,
            Group::BuiltIn if self.family == Family::Directed && self.result == Ty::F64 => SM_20_HEADER,
            Group::BuiltIn if self.name.starts_with("__") || self.name == "fdividef" => DEVICE_HEADER,
            Group::BuiltIn => MATH_HEADER,
        }
    }

    /// The header to include for a function that none of its types brings with it.
    pub fn own_include(&self) -> Option<&'static str> {
        self.source.split(' ').next().filter(|_| matches!(self.group, Group::Fp8 | Group::Helper))
    }

    /// Where it is said that the operation gives NaN for a NaN, and outside its domain.
    pub fn nan_source(&self) -> &'static str {
        let is_listed = match self.group {
            _ if self.syntax != Syntax::Call => false,
            Group::BuiltIn => self.name != "abs",
            Group::Float128 | Group::Ptx | Group::Helper => true,
            Group::Half => matches!(self.family, Family::Elementary | Family::Rounding | Family::MinMax),
            Group::Bfloat16 => self.family == Family::MinMax,
            Group::Float2 | Group::Fp8 | Group::Complex => false,
        };
        if is_listed { self.header() } else { GUIDE_SPECIAL_VALUES }
    }
}
