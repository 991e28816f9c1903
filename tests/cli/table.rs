use crate::{Ran, Scratch};

fn check(content: impl AsRef<[u8]>) -> Ran {
    let scratch = Scratch::new();
    scratch.write("table", content);
    scratch.run(&["check", "llrint(x) + n", "--let", "double x; int n = 0", "--table", "table", "--no-gpu", "--json"])
}

fn verdicts(ran: &Ran) -> Vec<String> {
    ran.json().iter().map(|row| row["verdict"].as_str().unwrap().into()).collect()
}

#[test]
fn rows_are_answered_in_order_and_compiled_where_nothing_was_observed() {
    let ran = check("x,n,observed\n2.5,1,3\n0x1.0000000000001p-1,,\ninf,0,0\n3.5,1,\n1.5,0,1\n").exits(1);
    assert_eq!(verdicts(&ran), ["conforming", "violation", "undecided", "conforming", "violation"]);
    assert_eq!(ran.json()[4]["line"], 6);
}

#[test]
fn tables_are_read_as_spreadsheets_save_them() {
    let utf16: Vec<u8> =
        "\u{feff}x\tobserved\r\n2.5\t2\r\n1.5\t1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        "\u{feff}x,observed\r\n2.5,2\r\n1.5,1",
        "Results, run 3\n\n X ; Observed ; note\n2.5; 2;\"a; b\"\n;;\n1.5; 1\n",
        "observed\tx\t\n\"4\"\t400c000000000000\t\n1\t0x3ff8000000000000\t\n",
    ];
    for content in texts.map(|text| text.as_bytes().to_vec()).into_iter().chain([utf16]) {
        assert_eq!(verdicts(&check(content).exits(1)), ["conforming", "violation"]);
    }
}

#[test]
fn a_bad_table_is_refused_whole_with_the_line_and_the_cause() {
    for (content, cause) in [
        ("x,observed\r\n\r\n1,1\r\nabc,1\r\n", "line 4, column `x`: `abc` is not a number"),
        ("x,observed\n1,1\n2,5,2\n", "line 3 has 3 cells"),
        ("x,observed\n,1\n", "line 2, column `x`: a value of type double is missing"),
        ("x,n,observed\n1,1\n", "line 2 has 2 cells"),
        ("y,observed\n1,1\n", "no header line that names x"),
        ("x,x\n1,2\n", "two columns are named `x`"),
        ("x,observed\n", "no rows"),
    ] {
        let ran = check(content).exits(2);
        assert!(ran.stdout.is_empty() && ran.stderr.contains(cause), "{}", ran.stderr);
    }
}

/// The bits of `x` and of the observed value in each row.
fn read(content: &str) -> Vec<[String; 2]> {
    let scratch = Scratch::new();
    scratch.write("table", content);
    let ran = scratch.run_without_nvcc(&["check", "x", "--let", "float x", "--table", "table", "--json"]).exits(0);
    let bits = |row: &serde_json::Value| ["expected", "observed"].map(|field| row[field].as_str().unwrap().into());
    ran.json().iter().map(bits).collect()
}

#[test]
fn numbers_are_read_in_the_manner_of_each_country_and_program() {
    let clean = read("x,observed\n-2.5,-2.5\n1234.5,1234.5\n1.125,1.125\n2,2\n");
    assert_eq!(clean[1], ["0x449a5000", "0x449a5000"]);
    for content in [
        "x;observed\n-2,5;-2,5\n1234,5;1.234,5\n1,125;1,125E+00\n2;2,0\n",
        "x,observed\n\"-2,5\",\"\u{2212}2,5\"\n\"1 234,5\",\"1234,5\"\n\"1,125\",\"1,125\"\n2,2\n",
        "sep=,\rx,observed\r-2.5,-2.5\r\"1,234.5\",1234.5\rx,observed\r'1.125,=\"1.125\"\r2,2",
        "| x | observed |\n|---|--:|\n| -2.5 | -2.5 |\n| 1234.5 | 1234.5 |\n| 1.125 | 1.125 |\n| 2 | 2 |\n",
        "# x observed\n  -2.5   -2.5\n# a remark\n1234.5 1234.5\n 1.125  1.125\n     2      2\n",
        "Values of x and observed results\nx\tobserved\n-2.5\t-2.5\n1234.5\t1234.5\n1.125\t1.125\n2\t2\n",
        "```csv\nx,observed\n-2.5,-2.5\n1234.5,1234.5\n1.125,1.125\n\u{ff12},2\nTotal,1235.125\n```\n",
        "x,observed\nc0200000,C0200000\n449a5000,449A5000\n3f900000,3F900000\n40000000,40000000\n",
    ] {
        assert_eq!(read(content), clean, "{content}");
    }
}

#[test]
fn an_ambiguous_or_oversized_table_is_refused_with_the_cause() {
    for (content, cause) in [
        ("x;observed\n1,234;1\n", "line 2, column `x`: `1,234` could be 1.234 or 1234"),
        ("x;observed\n2,5;2\n1.234;1\n", "line 3, column `x`: `1.234` could be 1234 or 1.234"),
        ("x,observed,note\n1,1,\"5 inch\n2,2,\n", "line 2 opens a quote that is never closed"),
        ("x value,observed value\n2,3\n", "no header line that names x"),
        ("PK\x03\x04", "save the sheet as CSV"),
        (&format!("x\n{}", "1\n".repeat(2_000_001)), "more than 2000000 rows"),
    ] {
        let ran = check(content).exits(2);
        assert!(ran.stdout.is_empty() && ran.stderr.contains(cause), "{}", ran.stderr);
    }
    let endless = Scratch::new().run(&["check", "x", "--let", "int x", "--table", "/dev/zero"]).exits(2);
    assert!(endless.stderr.contains("at most 128 MiB"));
}
