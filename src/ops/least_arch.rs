//! Which architectures have a row.

use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeastArch {
    /// As in 90 for sm_90.
    pub number: u32,
    /// Whether only an architecture with the suffix `a` or `f` has the row, as sm_100a does and sm_120 does not.
    pub needs_suffix: bool,
}

impl LeastArch {
    pub(super) const fn plain(number: u32) -> LeastArch {
        LeastArch { number, needs_suffix: false }
    }

    pub fn is_met_by(self, number: u32, has_suffix: bool) -> bool {
        self.number <= number && (has_suffix || !self.needs_suffix)
    }
}

/// As it follows `sm_`.
impl std::fmt::Display for LeastArch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}", self.number, if self.needs_suffix { "a" } else { "" })
    }
}

impl PartialEq<u32> for LeastArch {
    fn eq(&self, number: &u32) -> bool {
        *self == LeastArch::plain(*number)
    }
}

/// A number stands for an architecture without a suffix, so `<=` holds exactly where that has the row.
impl PartialOrd<u32> for LeastArch {
    fn partial_cmp(&self, number: &u32) -> Option<Ordering> {
        Some(if self.needs_suffix { Ordering::Greater } else { self.number.cmp(number) })
    }
}
