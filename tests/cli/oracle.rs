use crate::Scratch;

/// The verdict and the reason for a value that a user saw.
fn answer(expression: &str, declarations: &str, observed: &str) -> [String; 2] {
    let args = ["check", expression, "--let", declarations, "--observed", observed, "--json"];
    let answer = Scratch::new().run_without_nvcc(&args).exits(0).json().remove(0);
    ["verdict", "reason"].map(|key| answer[key].as_str().unwrap_or_default().into())
}

#[test]
fn legal_results_conform_where_the_sets_or_the_arguments_are_huge() {
    for (expression, declarations, observed) in [
        ("a*b*log(x*y)", "double a=2,b=3,x=0,y=3", "-inf"),
        ("a*b*logf(x*y)", "float a=2,b=3,x=0,y=3", "-inf"),
        ("(1/y)/(x*(y*a)+1.0)", "double y=DBL_MAX,x=0.05,a=2", "0"),
        ("sinf(expf(x))", "float x=1e8", "nan"),
        ("sqrt(0x1.fffffffffffffp+511)", "", "0x4ff0000000000000"),
    ] {
        assert_eq!(answer(expression, declarations, observed)[0], "conforming", "{expression}");
    }
}

#[test]
fn a_product_that_fuses_through_its_bits_is_no_violation_unless_fusing_is_off() {
    // An H100 gave these with nvcc 13.5.37.
    for (expression, declarations, fused) in [
        ("__uint_as_float(__float_as_uint(x * y)) - y", "float x = 0.5, y = 0x1p-149", "0x80000000"),
        (
            "__uint_as_float(__float_as_uint(x * y) ^ 0u) + z",
            "float x = 3, y = 0x1.715476p-5, z = 0x1.715476p+0",
            "0x3fc9fa31",
        ),
        (
            "__int_as_float((int)(__float_as_uint(x * y) ^ 0x80000000u)) + x",
            "float x = 2.5, y = 0x1.000002p-2",
            "0x3fefffff",
        ),
    ] {
        assert_ne!(answer(expression, declarations, fused)[0], "violation", "{expression}");
        let check = |more: &[&str]| {
            Scratch::new().run_without_nvcc(&[&["check", expression, "--let", declarations], more].concat()).exits(1)
        };
        check(&["--observed", "42"]);
        check(&["--observed", fused, "--flags=-fmad=false"]);
    }
}

#[test]
fn a_value_that_is_only_inside_an_estimate_is_undecided_and_says_so() {
    for (expression, declarations, observed) in [
        ("expf(x)-expf(x)", "float x=100", "42"),
        ("atan2(x*y, -1.0)", "double x=0,y=3", "1"),
        ("pow(0.0, sin(x))", "double x=0", "42"),
    ] {
        let [verdict, reason] = answer(expression, declarations, observed);
        assert!(
            verdict == "undecided" && reason.starts_with("inside an estimate"),
            "{expression}: {verdict}, {reason}"
        );
    }
}
