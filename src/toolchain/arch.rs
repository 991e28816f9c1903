//! GPU architectures.

use crate::error::{Error, Result};

/// A virtual and a real architecture, each a number with perhaps a letter, as in `90a`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Arch {
    pub(super) compute: String,
    sm: String,
}

fn number(name: &str) -> Option<u32> {
    let digits = name.strip_suffix(['a', 'f']).unwrap_or(name);
    digits.parse().ok().filter(|_| digits.chars().all(|c| c.is_ascii_digit()))
}

impl Arch {
    pub fn real(number: u32) -> Arch {
        Arch { compute: number.to_string(), sm: number.to_string() }
    }

    pub fn parse(text: &str) -> Result<Arch> {
        let names = match text.split_once(':') {
            Some((compute, sm)) => compute.strip_prefix("compute_").zip(sm.strip_prefix("sm_")),
            None => text.strip_prefix("sm_").map(|name| (name, name)),
        };
        match names.map(|(compute, sm)| (compute, sm, number(compute).zip(number(sm)))) {
            Some((compute, sm, Some((from, to)))) if from <= to => Ok(Arch { compute: compute.into(), sm: sm.into() }),
            Some((.., Some(_))) => {
                Err(Error::Input(format!("in `{text}`, the PTX is newer than the GPU; swap the numbers")))
            }
            _ => Err(Error::Input(format!("unknown architecture `{text}`; write one like sm_90 or compute_90:sm_120"))),
        }
    }

    /// Machine code runs on GPUs of its own major version, from its own minor version up.
    pub fn runs_on(&self, gpu: u32) -> bool {
        number(&self.sm).is_some_and(|own| own == gpu || (own / 10 == gpu / 10 && own < gpu && !self.sm.ends_with('a')))
    }

    /// Whether a toolkit that has these architectures can compile for it.
    pub fn is_among(&self, known: &[u32]) -> bool {
        [&self.compute, &self.sm].iter().all(|name| number(name).is_some_and(|n| known.contains(&n)))
    }

    /// The virtual one, which decides what the source may use.
    pub fn number(&self) -> u32 {
        number(&self.compute).unwrap_or(0)
    }

    /// Whether the virtual one ends in `a` or `f`, which adds the instructions of one GPU or one family of them.
    pub fn has_suffix(&self) -> bool {
        self.compute.ends_with(['a', 'f'])
    }

    /// That of the machine code.
    pub fn real_number(&self) -> u32 {
        number(&self.sm).unwrap_or(0)
    }

    /// As in `sm_90`.
    pub fn real_name(&self) -> String {
        format!("sm_{}", self.sm)
    }

    pub fn is_mixed(&self) -> bool {
        self.compute != self.sm
    }

    /// It embeds only PTX, which the driver then compiles.
    pub(super) fn jit_flag(&self) -> String {
        format!("-gencode=arch=compute_{0},code=compute_{0}", self.compute)
    }

    /// What tables are sorted by.
    pub fn order(&self) -> (Option<u32>, Option<u32>) {
        (number(&self.sm), number(&self.compute))
    }

    /// The option of nvcc that builds for it.
    pub fn flag(&self) -> String {
        if self.compute == self.sm {
            format!("-arch=sm_{}", self.sm)
        } else {
            format!("-gencode=arch=compute_{},code=sm_{}", self.compute, self.sm)
        }
    }
}

impl std::fmt::Display for Arch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if self.compute != self.sm {
            write!(f, "compute_{}:", self.compute)?;
        }
        write!(f, "sm_{}", self.sm)
    }
}
