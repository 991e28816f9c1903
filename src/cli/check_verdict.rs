//! One verdict from all that `cufold check` saw of an expression.

use crate::lang::{Observed, Value};
use crate::oracle::{Agreement, Doubt, Judgement, Set, Subject, Verdict};

/// Why text that is wrong at face value may still stand for an allowed result.
pub fn legal_reading(subject: Subject, observed: Observed) -> Option<&'static str> {
    let (allowed, (first, last)) = (subject.widest().ok()?, observed.span);
    let may_be = |(set, (first, last)): (&Set, (Value, Value))| {
        set.contains(first) || set.runs().iter().any(|run| run.0 <= last.rank() && first.rank() <= run.1)
    };
    if !allowed.needs_infinity() && allowed.lanes().iter().zip(first.lanes().into_iter().zip(last.lanes())).all(may_be)
    {
        return Some("too few digits: an allowed result rounds to them too; give the bits, or print with %a or %.17g");
    }
    let why = "wrong as a decimal, but allowed as a bit pattern; write 0x before a pattern, or .0 after a decimal";
    observed.as_pattern.filter(|&pattern| allowed.contains(pattern)).map(|_| why)
}

/// The gravest decided verdict, and the reason for one that is no violation.
pub fn conclude(
    subject: Subject,
    judged: &[(Option<Value>, Judgement)],
    doubt: Option<Doubt>,
) -> (Verdict, Option<&'static str>) {
    let allowed = |(value, judgement): &(Option<Value>, Judgement)| match judgement {
        Judgement::Allowed(liberty) => Some(((*value)?, *liberty)),
        _ => None,
    };
    let allowed: Vec<_> = judged.iter().filter_map(allowed).collect();
    if judged.iter().any(|(_, judgement)| *judgement == Judgement::Violation) {
        return (Verdict::Violation, None);
    }
    if subject.is_complex_without_bound() {
        let comparable: Vec<_> = judged.iter().filter_map(|(value, it)| value.zip(it.comparable())).collect();
        match subject.agreement(&comparable) {
            Agreement::Divergent(reason) => return (Verdict::Divergent, Some(reason)),
            // Only a result that is correctly rounded needs no bound.
            _ if comparable.len() > allowed.len() => return (Verdict::Undecided, Some(Doubt::NoBound.reason())),
            _ => {}
        }
    }
    let Some(&(value, liberty)) = allowed.first() else {
        return (
            Verdict::Undecided,
            doubt.or(judged.iter().filter_map(|(_, judgement)| judgement.doubt()).min()).map(Doubt::reason),
        );
    };
    match subject.agreement(&allowed) {
        Agreement::Same => (Verdict::Conforming, subject.excuse(value, liberty)),
        Agreement::Legal(reason) => (Verdict::Conforming, Some(reason)),
        Agreement::Divergent(reason) => (Verdict::Divergent, Some(reason)),
    }
}
