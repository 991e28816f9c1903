//! Holds the table of operations against the math headers of each installed toolkit.

use crate::{CUDA_HOME, Scratch, in_project};
use std::collections::BTreeSet;
use std::path::Path;
use wildmatch::WildMatch;

/// Each with the namespace of its functions. A folder stands for its files.
const HEADERS: [(&str, &str); 17] = [
    ("crt/math_functions.h", ""),
    ("crt/device_functions.h", ""),
    ("crt/device_double_functions.h", ""),
    ("crt/device_fp128_functions.h", ""),
    ("crt/sm_100_rt.h", ""),
    ("sm_20_intrinsics.h", ""),
    ("sm_32_intrinsics.h", ""),
    ("sm_61_intrinsics.h", ""),
    ("cuda_fp16.h", ""),
    ("cuda_bf16.h", ""),
    ("cuda_fp8.h", ""),
    ("cuda_fp6.h", ""),
    ("cuda_fp4.h", ""),
    ("cuComplex.h", ""),
    ("cccl/thrust/complex.h", "thrust::"),
    ("cccl/cuda/std/__complex", "cuda::std::"),
    ("cccl/cuda/std/detail/libcxx/include/complex", "cuda::std::"),
];
/// One of these stands before each function that device code may call.
const MARKS: [&str; 5] = ["__device__", "_DECL__", "_CCCL_HOST_DEVICE", "_CCCL_API", "_LIBCUDACXX_HIDE_FROM_ABI"];

fn without_comments(text: &str) -> String {
    let code: String = text.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, code)| code)).collect();
    let lines = code.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join(" ")
}

fn declared(header: &str) -> BTreeSet<String> {
    let name = |statement: &str| {
        let after_mark = &statement[MARKS.iter().filter_map(|mark| statement.find(mark)).min()?..];
        let heads = after_mark.split('(').take(after_mark.matches('(').count());
        let mut names = heads.filter_map(|head| head.trim_end().rsplit([' ', '*', '&', '\t', ':']).next());
        // Macros are in capitals, and attributes end in underscores.
        let name =
            names.find(|name| name.contains(char::is_lowercase) && !name.ends_with("__") && !name.contains(')'))?;
        (!after_mark.contains("operator")).then(|| name.to_string())
    };
    without_comments(header).replace("__DEF_IF_HOST", ";").split([';', '{', '}']).filter_map(name).collect()
}

fn public_functions(toolkit: &Path) -> BTreeSet<String> {
    let mut functions = BTreeSet::new();
    for (name, namespace) in HEADERS {
        let files = walkdir::WalkDir::new(toolkit.join("include").join(name)).into_iter().flatten();
        let texts = files.filter(|it| it.path().is_file()).map(|it| std::fs::read(it.path()).unwrap());
        let names = declared(&String::from_utf8_lossy(&texts.collect::<Vec<_>>().concat()));
        // libcu++ has moved its functions from one place to the other.
        assert!(names.len() > 2 || namespace == "cuda::std::", "nothing was read from {name}");
        functions.extend(names.iter().map(|name| format!("{namespace}{name}")));
    }
    functions
}

#[test]
fn every_public_function_is_in_the_table_or_left_out_for_a_reason() {
    let scratch = Scratch::new();
    let rows = scratch.run(&["ops", "--json"]).exits(0).json();
    let in_table: BTreeSet<&str> = rows.iter().map(|row| row["function"].as_str().unwrap()).collect();
    let listed = std::fs::read_to_string(in_project("tests/data/left-out.tsv")).unwrap();
    let lines = listed.lines().skip(1).map(|line| line.split_once('\t').expect("each line has a reason").0);
    let left_out: Vec<WildMatch> = lines.flat_map(|patterns| patterns.split(' ')).map(WildMatch::new).collect();

    let installed = scratch.run(&["toolkit", "list", "--json"]).exits(0).json();
    let homes = installed.iter().filter(|it| it["version"].as_str().unwrap() >= "13");
    let homes = homes.map(|it| Path::new(it["nvcc"].as_str().unwrap()).ancestors().nth(2).unwrap());
    let functions: BTreeSet<String> = homes.chain([CUDA_HOME.as_path()]).flat_map(public_functions).collect();
    let (known, others): (Vec<_>, Vec<_>) = functions.iter().partition(|name| in_table.contains(name.as_str()));
    let missing: Vec<_> = others.iter().filter(|name| !left_out.iter().any(|it| it.matches(name))).collect();
    assert!(missing.is_empty(), "neither in the table nor in tests/data/left-out.tsv: {missing:?}");
    assert!(known.len() > 900, "only {} functions of the table were found in the headers", known.len());
    assert!(functions.contains("cuda::std::cosh"));
    let too_wide: Vec<_> = known.iter().filter(|name| left_out.iter().any(|it| it.matches(name))).collect();
    assert!(too_wide.is_empty(), "in the table, and yet left out: {too_wide:?}");
}

#[test]
fn a_declaration_is_seen_through_comments_macros_and_attributes() {
    let header = "/** old(x) */ extern __device__ __attribute__((pure)) float\n  newf(float x) __THROW;\n\
                  #define __device__ gone(x)\nint on_host(int);\n__MY_DECL__ MACRO(1) half *hnew(half);";
    assert_eq!(Vec::from_iter(declared(header)), ["hnew", "newf"]);
}
