use crate::{LLRINT_BUG, Ran, Scratch};

#[test]
fn known_results_get_their_verdicts_and_the_right_values_conform() {
    let scratch = Scratch::new();
    let rows: Vec<&str> = include_str!("../data/verdicts.tsv").lines().skip(1).collect();
    assert_eq!(rows.len(), 22);
    for row in rows {
        let [name, expression, declarations, flags, observed, verdict, right] = row.split('\t').collect::<Vec<_>>()[..]
        else {
            panic!("{row}")
        };
        let judge = |value| {
            scratch.run_without_nvcc(&[
                "check",
                expression,
                "--let",
                declarations,
                "--flags",
                flags,
                "--observed",
                value,
                "--json",
            ])
        };
        let answer = judge(observed).exits((verdict == "violation").into()).json().remove(0);
        assert_eq!(answer["verdict"], verdict, "{name}");
        if verdict == "violation" {
            assert!(answer["rule"]["source"].as_str().is_some_and(|source| !source.is_empty()), "{name}");
            assert_eq!(judge(right).exits(0).json()[0]["verdict"], "conforming", "{name}");
        }
    }
}

#[test]
fn a_legal_error_that_a_cast_magnifies_is_explained() {
    let args = ["check", "(int)powf(x, y)", "--let", "float x = -5, y = 2", "--observed", "24"];
    assert!(Scratch::new().run_without_nvcc(&args).exits(0).stdout.contains("magnify that legal error"));
}

#[test]
fn an_observed_value_may_come_from_constants_in_higher_precision() {
    let args = ["check", "-x / 3.0f == -1.0 / 3", "--let", "float x = 1", "--observed", "true", "--json"];
    assert_eq!(Scratch::new().run_without_nvcc(&args).exits(0).json()[0]["verdict"], "conforming");
}

#[test]
fn without_a_gpu_the_llrint_bug_is_seen_in_the_code_of_the_architectures_that_have_it() {
    for (arch, code, value, source) in
        [("sm_90", 1, "0", "interpreted"), ("sm_120", 0, "1", "ptx"), ("compute_90:sm_120", 1, "0", "interpreted")]
    {
        let answer = Scratch::new()
            .run(&["check", LLRINT_BUG, "--no-gpu", "--arch", arch, "--json"])
            .exits(code)
            .json()
            .remove(0);
        let optimised = &answer["results"][0];
        assert_eq!([&optimised["build"], &optimised["value"], &optimised["source"]], ["-O3", value, source], "{arch}");
        assert_eq!(answer["needed_gpu"], 0);
    }
}

#[test]
fn strict_fails_when_a_variant_needs_a_gpu() {
    let (scratch, args) = (Scratch::new(), ["check", "x + 1", "--let", "int x = 2", "--no-gpu"]);
    scratch.run(&[&args[..], &["--strict"]].concat()).exits(0);
    let nvcc = scratch.nvcc_with_unknown_loads();
    let args = [&args[..], &["--nvcc", &nvcc]].concat();
    assert!(scratch.run(&args).exits(0).stdout.contains("need a GPU"));
    scratch.run(&[&args[..], &["--strict"]].concat()).exits(1);
}

#[test]
fn names_that_the_kernel_uses_itself_are_fine_for_variables() {
    let args = ["check", "in + out * sin", "--let", "constexpr int in = 1, out = 2, sin = 3", "--no-gpu", "--json"];
    let answer = Scratch::new().run(&args).exits(0).json().remove(0);
    assert_eq!(
        [&answer["verdict"], &answer["expression"], &answer["expected"]],
        ["conforming", "in + (out * sin)", "0x00000007"]
    );
}

#[test]
fn flags_in_the_environment_do_not_reach_nvcc() {
    let scratch = Scratch::new();
    Ran::of(scratch.command(&["check", "1.0", "--no-gpu"]).env("NVCC_APPEND_FLAGS", "--no-such-flag")).exits(0);
}

#[test]
fn ops_lists_bounds_with_their_sources() {
    let rows = Scratch::new().run_without_nvcc(&["ops", "--ops", "powf,erfc", "--json"]).exits(0).json();
    assert_eq!(
        rows.iter().map(|row| [&row["name"], &row["bound"]]).collect::<Vec<_>>(),
        [["erfc", "5 ulp"], ["powf", "4 ulp"]]
    );
    assert!(rows[0]["source"].as_str().unwrap().contains("Programming Guide"));
}

#[test]
fn toolkit_list_shows_the_one_in_use() {
    let listed = Scratch::new().run(&["toolkit", "list", "--json"]).exits(0).json();
    assert!(listed[0]["version"] == "13.0.88" && listed[0]["default"] == true);
}

#[test]
fn arithmetic_on_float2_compiles_from_sm_100_on_and_never_fuses() {
    let values = "float2 a = (0x1.001p0, 2), b = (0x1.001p0, 3), c = (-0x1.002p0, 1)";
    let (scratch, product) = (Scratch::new(), ["check", "__fmul2_rn(a, b).y", "--let", values, "--no-gpu", "--json"]);
    let on = |arch| scratch.run(&[&product[..], &["--arch", arch]].concat());
    assert_eq!(on("sm_100").exits(0).json()[0]["expected"], format!("{:#x}", 6f32.to_bits()));
    assert!(on("sm_90").exits(2).stderr.contains("needs sm_100 or later"));
    for (observed, verdict) in [("0", "conforming"), ("0x1p-24", "violation")] {
        let sum = ["check", "__fadd2_rn(__fmul2_rn(a, b), c).x", "--let", values, "--observed", observed, "--json"];
        let answer = scratch.run_without_nvcc(&sum).json().remove(0);
        assert_eq!(answer["verdict"], verdict);
        assert!(verdict == "conforming" || answer["rule"]["source"] == "crt/sm_100_rt.h of CUDA 13.0", "{answer}");
    }
}

#[test]
fn a_conversion_to_fp4_needs_an_architecture_with_a_suffix() {
    let args = ["check", "ptx_cvt_rn_satfinite_e2m1x2_f32(x, 1.0f)", "--let", "float x = 6", "--no-gpu", "--json"];
    let on = |arch| Scratch::new().run(&[&args[..], &["--arch", arch]].concat());
    assert_eq!(on("sm_120a").exits(0).json()[0]["expected"], "0x0072");
    assert!(on("sm_120").exits(2).stderr.contains("needs sm_100a or later"));
}
