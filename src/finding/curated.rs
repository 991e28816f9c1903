//! What is added to a finding's record by whoever looks after it. cufold keeps it, and never works it out.

use super::{Rewrite, Sign};
use crate::verdict::Rule;
use serde::{Deserialize, Serialize};

/// An earlier public report of the same bug.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Public {
    pub note: String,
    pub url: Option<String>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Curated {
    /// One sentence that states the bug.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The rule of the operation that the compiled code shows to be wrong, where cufold would cite another.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stated_rule: Option<Rule>,
    pub public: Option<Public>,
    /// The name of another finding that is taken to have the same cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub same_as: Option<String>,
    /// What the compiler computes instead.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rewrites: Vec<Rewrite>,
    /// What tells the bug where no rewrite can.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signs: Vec<Sign>,
    /// It is read and written back, and decides nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<serde_json::Value>,
}

impl Curated {
    /// Takes over what another finding of the same cause has. A rule speaks of one case's values.
    pub fn absorb(&mut self, other: &Curated, is_same_case: bool) {
        self.title = self.title.take().or(other.title.clone());
        self.stated_rule = self.stated_rule.take().or(other.stated_rule.clone().filter(|_| is_same_case));
        self.public = self.public.take().or(other.public.clone());
        self.same_as = self.same_as.take().or(other.same_as.clone());
        if !self.describes_bug() {
            (self.rewrites, self.signs) = (other.rewrites.clone(), other.signs.clone());
        }
        if self.covers.is_empty() {
            self.covers = other.covers.clone();
        }
    }

    /// Whether it has rewrites or signs.
    pub fn describes_bug(&self) -> bool {
        self.rewrites.len() + self.signs.len() > 0
    }
}
