//! Tables as other programs save them, and long ones.

use crate::{Ran, Scratch};
use std::io::Write;

/// `y`, `x` and `y - x`.
const ROWS: [[f64; 3]; 3] = [[1.5, 2.25, -0.75], [-1000.0, 0.125, -1000.125], [4e-120, 4e-120, 0.0]];

fn check(declarations: &str, content: impl AsRef<[u8]>, more: &[&str]) -> Ran {
    let scratch = Scratch::new();
    scratch.write("table", content);
    scratch.run_without_nvcc(&[&["check", "y - x", "--let", declarations, "--table", "table"], more].concat())
}

/// The values and the verdict of each row.
#[track_caller]
fn read(declarations: &str, content: impl AsRef<[u8]>) -> Vec<String> {
    let rows = check(declarations, content, &["--json"]).exits(0).json();
    rows.iter().map(|row| format!("{} {} {}", row["let"], row["observed"], row["verdict"])).collect()
}

fn clean() -> Vec<String> {
    let rows = read(
        "double y, x",
        ROWS.iter().fold("y,x,observed\n".to_string(), |text, [y, x, z]| text + &format!("{y:e},{x:e},{z:e}\n")),
    );
    assert!(rows.len() == 3 && rows.iter().all(|row| row.ends_with("\"conforming\"")), "{rows:?}");
    rows
}

#[test]
fn fortran_tables_are_read() {
    let rows =
        "  0.1500D+01  0.2250D+01 -0.7500D+00\n -1.0d3  1.25Q-1  -1000.125\n  0.4000-119  0.4000-119  0.0000D+00\n";
    assert_eq!(read("double y, x", format!(" y x observed\n{rows}")), clean());
    assert_eq!(read("double y, x", rows), clean());
    let complex = read("complex128 y, x", " y x observed\n ( 1.0D0, 2.0D0) (0.5,0.5)  (  0.5,  1.5)\n");
    assert_eq!(complex, read("complex128 y, x", "y,x,observed\n(1+2j),(0.5+0.5j),(0.5+1.5j)\n"));
    assert!(
        check("double y, x", "y x observed\n1.0 2.0 ******\n", &[]).exits(2).stderr.contains("too wide for its format")
    );
}

#[test]
fn matlab_tables_are_read() {
    let rows = "   1.5000000e+00   2.2500000e+00  -7.5000000e-01\n  -1.0e+03   1.25e-01  -1.000125e+03\n   4e-120   4e-120   0\n";
    for header in
        ["% y x observed\n", "% saved for y and x\n%y x observed\n", "  y  x  observed\n  _  _  ________\n\n", ""]
    {
        assert_eq!(read("double y, x", format!("{header}{rows}% done\n")), clean(), "{header}");
    }
    assert_eq!(read("double y, x", format!("% y x observed\n{}", rows.replace("  ", "\t"))), clean());
    assert_eq!(read("complex128 y, x", "y x observed\n1 + 2i 1 - 1i 0 + 3i\n").len(), 1);
}

#[test]
fn r_and_pandas_tables_are_read() {
    let rows = ["1.5 2.25 -0.75", "-1000 0.125 -1000.125", "4e-120 4e-120 0"];
    let named =
        |quote: &str| rows.iter().zip(1..).map(|(row, n)| format!("{quote}{n}{quote} {row}\n")).collect::<String>();
    let of_r = format!("\"y\" \"x\" \"observed\"\n{}", named("\""));
    let of_pandas = format!("     y    x  observed\n{}", named(""));
    let with_index = format!(",y,x,observed\n{}", named("").replace(' ', ","));
    for content in [&of_r, &of_r.replace(' ', ","), &of_r.replace(' ', "\t"), &of_pandas, &with_index] {
        assert_eq!(read("double y, x", content), clean(), "{content}");
    }
    let missing = check("double y, x", "y x observed\nNA 1 2\n", &[]).exits(2);
    assert!(missing.stderr.contains("R as NA"), "{}", missing.stderr);
    // Decimal commas give each row a cell too many as well.
    assert!(check("double y, x", "y,x,observed\n1,5,2,3\n2,5,2,4\n", &[]).exits(2).stderr.contains("has 4 cells"));
}

#[test]
fn a_table_may_come_from_standard_input() {
    let scratch = Scratch::new();
    scratch.write("table", "x,observed\n4,2\n9,4\n");
    let mut command = scratch.command(&["check", "sqrt(x)", "--let", "double x", "--table", "-"]);
    let ran = Ran::of(command.stdin(std::fs::File::open(scratch.path("table")).unwrap())).exits(1);
    assert!(ran.stdout.contains("line 3: violation"), "{}", ran.stdout);
}

fn npy(descr: &str, shape: &str, is_fortran: bool, data: impl IntoIterator<Item = u8>) -> Vec<u8> {
    let order = if is_fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    let length = (header.len() as u16).to_le_bytes();
    b"\x93NUMPY\x01\x00".iter().copied().chain(length).chain(header.bytes()).chain(data).collect()
}

fn npz(arrays: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, bytes) in arrays {
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn column(index: usize) -> impl Iterator<Item = u8> {
    ROWS.into_iter().flat_map(move |row| row[index].to_le_bytes())
}

#[test]
fn numpy_files_are_read() {
    let by_rows = || ROWS.into_iter().flatten();
    let vector = |index| npy("'<f8'", "3,", false, column(index));
    for content in [
        npy("'<f8'", "3, 3", false, by_rows().flat_map(f64::to_le_bytes)),
        npy("'>f8'", "3, 3", false, by_rows().flat_map(f64::to_be_bytes)),
        npy("'<f8'", "3, 3", true, (0..3).flat_map(column)),
        npy("[('y', '<f8'), ('x', '<f8'), ('observed', '<f8')]", "3,", false, by_rows().flat_map(f64::to_le_bytes)),
        npz(&[("observed", vector(2)), ("x", vector(1)), ("y", vector(0)), ("label", npy("'|O'", "", false, []))]),
        npz(&[("Observed", vector(2)), ("X", vector(1)), ("y", vector(0))]),
        npy("[('Y', '<f8'), ('x', '<f8'), ('OBSERVED', '<f8')]", "3,", false, by_rows().flat_map(f64::to_le_bytes)),
        npz(&[("arr_0", vector(0)), ("arr_1", vector(1)), ("arr_2", vector(2))]),
    ] {
        assert_eq!(read("double y, x", content), clean());
    }
    let halves =
        |bits: &[u16]| npy("'<f2'", &format!("{},", bits.len()), false, bits.iter().flat_map(|it| it.to_le_bytes()));
    let content =
        npz(&[("y", halves(&[0x4200, 0x4400])), ("x", halves(&[0x3c00])), ("observed", halves(&[0x4000, 0x4500]))]);
    for declarations in ["float16 y, x", "float y, x"] {
        let ran = check(declarations, &content, &[]).exits(1);
        assert!(
            ran.stdout.contains("index 0: conforming") && ran.stdout.contains("index 1: violation"),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn a_numpy_file_that_cannot_be_used_is_refused_with_the_cause() {
    let vector = || npy("'<f8'", "3,", false, column(0));
    let matrix = |shape| npy("'<f8'", shape, false, column(0).chain(column(1)));
    for (content, cause) in [
        (vector(), "it needs a column for each of y, x"),
        (npy("'<f8'", "9, 3", false, column(0)), "the file ends before"),
        (npy("'<f8'", "4294967296, 4294967296, 3", false, column(0)), "the file ends before"),
        (npy("'|O'", "1, 3", false, column(0)), "Python objects"),
        (npy("'<U2'", "1, 3", false, column(0)), "is no number"),
        (npy("'<f8'", "0, 3", false, []), "no values"),
        (b"\x93NUMPY\x01\x00\x09\x00{'descr'".to_vec(), "header is damaged"),
        (npz(&[("y", vector()), ("z", vector())]), "no array is named `x`"),
        (npz(&[("y", vector()), ("x", npy("'<f8'", "2,", false, column(0)))]), "`x` has 2 values"),
        (npz(&[("y", matrix("2, 3")), ("x", matrix("3, 2"))]), "`y` has the shape [2, 3] and `x` has [3, 2]"),
        (npz(&[("y", vector()), ("x", vector()), ("result", vector())]), "--observed-column result"),
    ] {
        let ran = check("double y, x", content, &[]).exits(2);
        assert!(ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

#[test]
fn a_long_table_prints_its_failures_and_its_largest_error() {
    let row = |n: i32| format!("{n},1,{}\n", if n == 777 { 1 - n } else { n - 1 });
    let table = |count| "y,x,observed\n".to_string() + &(0..count).map(row).collect::<String>();
    let ran = check("int y, x", table(100_000), &[]).exits(1);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert!(lines[0].starts_with("line 779: violation") && lines[1].contains("swapped"), "{}", ran.stdout);
    assert!(lines[3].starts_with("largest error: 1552.00 ulp, at line 779"), "{}", ran.stdout);
    assert_eq!(lines[4..], ["100000 rows: 1 violation, 0 divergent, 99999 conforming, 0 undecided"]);
    assert_eq!(check("int y, x", table(100), &["--all-rows"]).exits(0).stdout.lines().count(), 101);

    let all_wrong = check("int y, x", format!("y,x,observed\n{}", "1,1,5\n".repeat(100)), &[]).exits(1);
    assert!(all_wrong.stdout.contains("60 more rows fail") && all_wrong.stdout.lines().count() == 43);
}

#[test]
fn ten_thousand_rows_are_compiled_in_a_few_files_and_each_gets_its_own_result() {
    let scratch = Scratch::new();
    let nvcc = scratch.wrap_nvcc(r#"echo "$source" >>compiles"#);
    let value = |n: i32| if n == 7000 { "0x1.0000000000001p-1".into() } else { format!("{n}.25") };
    scratch.write("table", (0..10_000).fold("x\n".to_string(), |text, n| text + &value(n) + "\n"));
    let args = ["check", "llrint(x)", "--let", "double x", "--table", "table", "--nvcc", &nvcc, "--no-gpu"];
    let ran = scratch.run(&args).exits(1);
    assert!(
        ran.stdout.starts_with("line 7002: violation") && ran.stdout.contains("10000 rows: 1 violation"),
        "{}",
        ran.stdout
    );
    assert!(ran.stdout.contains("60000 results of compiled variants were seen"), "{}", ran.stdout);
    assert!(scratch.read("compiles").lines().count() < 25, "{}", scratch.read("compiles"));
}

#[test]
fn straight_line_statements_on_a_long_table_are_compiled_as_one_expression() {
    let scratch = Scratch::new();
    let nvcc = crate::triage::planted(&scratch, "nvcc", "13.0.88", "s/12345/12346/");
    scratch.write("table", (-598..=1).fold("n\n".to_string(), |text, n| text + &format!("{n}\n")));
    let text = "int t = n; if (t > 0) t += 12345; t";
    let ran = scratch.run(&["check", text, "--let", "int n", "--table", "table", "--nvcc", &nvcc, "--no-gpu"]).exits(1);
    assert!(ran.stderr.contains("compiled as one expression"), "{}", ran.stderr);
    assert!(
        ran.stdout.starts_with("line 601: violation") && ran.stdout.contains("600 rows: 1 violation"),
        "{}",
        ran.stdout
    );
}
