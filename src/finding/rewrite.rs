//! What a known bug does, as data. Each kind of case applies it to its own instances. `docs/causes.md` has the notation.

use crate::cxx::{self, Dialect, Node};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What the compiler computes instead of a part of a case.
#[derive(Clone, Serialize, Deserialize)]
pub struct Rewrite {
    #[serde(flatten)]
    pub pattern: Pattern,
    pub to: ExpressionText,
    /// Whether `to` reaches integer operations in its own type, as in a register that holds more bits than it should.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_type: bool,
    /// What the case must have beside operations.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constructs: Vec<String>,
}

/// What tells a shrunk failure as a bug whose wrong value no rewrite gives.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sign {
    /// Why it is no rewrite.
    pub reason: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub constructs: Vec<String>,
    /// What the case must not have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub without: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape: Option<Pattern>,
    /// For each of these patterns with `*` and `?`, a line of the PTX or the machine code that a finding quotes must fit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
}

/// A part of a case.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pattern {
    pub from: ExpressionText,
    /// It must stand in one of these, as `it`. If there are none, it may stand anywhere.
    #[serde(default, rename = "in", skip_serializing_if = "Vec::is_empty")]
    pub contexts: Vec<ExpressionText>,
    /// What a name stands for: all of the properties between commas, of which each may list alternatives with `|`.
    #[serde(default, rename = "where", skip_serializing_if = "BTreeMap::is_empty")]
    pub names: BTreeMap<String, String>,
    /// The operations that may lie between those that are written, as alternatives with `|`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub through: Option<String>,
    /// What must hold for the values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<ExpressionText>,
}

/// Text that reads as one expression of C++.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct ExpressionText(String);

impl ExpressionText {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn tree(&self) -> Node<'_> {
        cxx::parse(&self.0, Dialect::Expression, &[]).unwrap_or_else(|_| unreachable!("it was read when it was made"))
    }
}

impl TryFrom<String> for ExpressionText {
    type Error = crate::error::Error;

    fn try_from(text: String) -> crate::error::Result<ExpressionText> {
        cxx::parse(&text, Dialect::Expression, &[]).map_err(|it| it.in_text(&text))?;
        Ok(ExpressionText(text))
    }
}
