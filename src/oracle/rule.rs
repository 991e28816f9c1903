//! Names the rule that a violation breaks, and where it is written.

use super::operation::{as_f64, special};
use super::{Subject, nominal};
use crate::lang::Row;
use crate::ops::{Op, Outcome, Tolerance};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleKind {
    Exact,
    SpecialCase,
    Bound,
    FiniteValue,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rule {
    pub kind: RuleKind,
    pub text: String,
    pub source: String,
}

impl Subject<'_> {
    /// The rule that a result outside the allowed set breaks.
    pub fn rule(self) -> Rule {
        if let Some(op) = self.case.expr.only_op() {
            let args: Row = self.case.expr.leaves().map(|leaf| self.row[leaf]).collect();
            return self.rule_of(op, &as_f64(&args));
        }
        let (mut claims, mut sources) = (Vec::new(), Vec::new());
        for op in self.case.expr.ops() {
            let claim = format!("{} ({})", op.name, op.bound.text());
            if !claims.contains(&claim) {
                claims.push(claim);
            }
            if !sources.contains(&op.source) {
                sources.push(op.source);
            }
        }
        if claims.is_empty() {
            return Rule {
                kind: RuleKind::Exact,
                text: "a value is stored unchanged".into(),
                source: "ISO C++17".into(),
            };
        }
        let kind = if self.case.expr.ops().all(Op::is_exact) { RuleKind::Exact } else { RuleKind::Bound };
        Rule {
            kind,
            text: format!("no legal evaluation of {} gives this result", claims.join(", ")),
            source: sources.join("; "),
        }
    }

    fn rule_of(self, op: &Op, args: &[f64]) -> Rule {
        let name = op.function();
        let rule = |kind, text: String, source: &str| Rule { kind, text, source: source.into() };
        let value = nominal(&self.case.expr, self.row);
        let expected = value.map_or_else(String::new, |value| value.to_string());
        if self.flags.loosen_floats() && op.result == crate::lang::Ty::F32 {
            let source = "CUDA Programming Guide 13.1, 5.5.6 and 5.5.9 (precision flags and intrinsics)";
            rule(RuleKind::Bound, format!("`{name}` is outside what these flags allow it"), source)
        } else if op.is_exact() {
            rule(RuleKind::Exact, format!("the result of `{name}` is exactly specified"), op.source)
        } else if let Some(when) = self.must_be_infinite() {
            rule(RuleKind::SpecialCase, format!("{when} has an infinite part"), op.source)
        } else if let Tolerance::Open(..) = op.bound.at(args) {
            rule(RuleKind::SpecialCase, format!("`{name}` has {}", op.bound.text()), op.source)
        } else if value.is_some_and(|value| value.is_nan()) {
            rule(RuleKind::SpecialCase, format!("`{name}` returns NaN for a NaN and outside its domain"), op.header())
        } else if let Some(case) = special(op, args, Outcome::Exact) {
            rule(RuleKind::SpecialCase, format!("`{name}` returns {expected} when {}", case.when), op.header())
        } else if op.bound.at(args) == Tolerance::Finite {
            let text =
                format!("`{name}` has the finite value {expected} here, so NaN or infinity is wrong under any bound");
            rule(RuleKind::FiniteValue, text, &format!("the function's definition in {}", op.header()))
        } else {
            let text = format!(
                "the published error of `{name}` is at most {} (a tested maximum, not a guarantee)",
                op.bound.text()
            );
            rule(RuleKind::Bound, text, op.source)
        }
    }
}
