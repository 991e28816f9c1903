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
