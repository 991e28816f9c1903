//! The sets of types that come from one header each, and are searched apart.

use crate::number::Ty;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Group {
    BuiltIn,
    /// Arithmetic on both lanes of a `float2`. The type itself, and what makes or splits one, is among the complex rows.
    Float2,
    Half,
    Bfloat16,
    /// Also fp6 and fp4.
    Fp8,
    Complex,
    Float128,
    /// Instructions in inline PTX.
    Ptx,
    /// Templates such as `cuda::std::clamp`. They are not searched, so they are not among [`Group::ALL`].
    Helper,
}

impl Group {
    pub const ALL: [Group; 8] = [
        Group::BuiltIn,
        Group::Float2,
        Group::Half,
        Group::Bfloat16,
        Group::Fp8,
        Group::Complex,
        Group::Float128,
        Group::Ptx,
    ];

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub(super) fn is_name(text: &str) -> bool {
        Group::ALL.iter().any(|group| group.name() == text)
    }

    /// Of its simpler members, in units of an exact operation on a built-in type.
    pub(super) fn compile_cost(self) -> usize {
        [1, 2, 3, 3, 8, 6, 8, 2, 2][self as usize]
    }

    /// The header that declares a type.
    pub fn header_of(ty: Ty) -> Option<&'static str> {
        Some(match ty {
            Ty::F16 | Ty::Half2 => "cuda_fp16.h",
            Ty::BF16 | Ty::Bfloat2 => "cuda_bf16.h",
            Ty::E4M3 | Ty::E5M2 | Ty::E8M0 | Ty::UE5M3 => "cuda_fp8.h",
            Ty::E2M3 | Ty::E3M2 => "cuda_fp6.h",
            Ty::E2M1 => "cuda_fp4.h",
            Ty::Float2 | Ty::Double2 => "cuComplex.h",
            Ty::StdComplex32 | Ty::StdComplex64 => "cuda/std/complex",
            Ty::ThrustComplex32 | Ty::ThrustComplex64 => "thrust/complex.h",
            Ty::F128 => "crt/device_fp128_functions.h",
            _ => return None,
        })
    }
}
