//! What the interpreter of machine code notices in code that nvcc 13.0.88 made.

use crate::expr::emit::tests::target;
use crate::expr::lang::case_file::read_case;
use crate::finding::observe;
use crate::run::{Interpreter, Rounds};
use crate::toolchain::Build;
use crate::verdict::{Judgement, UndecidedReason, Verdict};

#[test]
fn a_read_of_what_was_never_written_is_wrong_and_a_bound_that_hangs_on_mufu_is_in_doubt() {
    let runner = Interpreter::new(&target("sm_90"), Default::default(), Default::default()).unwrap();
    let seen = |line: &str, build| {
        let instance = read_case(line).unwrap().into_instance();
        observe(&Rounds::new(&runner), &[(instance.as_ref(), build)]).unwrap().remove(0).unwrap()
    };
    let unset = "__vibmax_u16x2_pred_hi(0x7fffffffu, 0x80000000u)";
    let [wrong, right] = Build::BOTH.map(|build| seen(unset, build));
    assert_eq!((wrong.judgement, wrong.interpretation.reads_unset), (Judgement::Violation, true));
    assert_eq!((right.judgement.verdict(), right.interpretation.reads_unset), (Verdict::Conforming, false));

    // This reads past its last parameter, where an H100 has zeros.
    let lucky = seen("ptx_min_s16x2(x >> 16, y); parameter unsigned x = 0; unsigned y = 0", Build::OPTIMISED);
    assert_eq!(lucky.judgement.verdict(), Verdict::Conforming);

    let logarithm = seen("__log10f(x); float x = 1.37f", Build::OPTIMISED);
    assert_eq!(logarithm.judgement, Judgement::Undecided(UndecidedReason::ErrorOfChip));
}
