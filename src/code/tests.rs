use super::store::Stores;
use super::{ptx, sass};

/// The body starts at line 3.
pub fn kernel(body: &str) -> String {
    let registers = ".reg .b32 %r<20>; .reg .b64 %rd<9>, %SP; .reg .f64 %fd<9>; .reg .pred %p<9>;";
    format!(".version 9.0 .target sm_90\n.entry k(.param .u64 k_param_0) {{ {registers}\n{body}\n}}")
}

/// Of one kernel. Semicolons or line ends part the instructions.
pub fn listing(code: &str) -> String {
    let line = |it: &str| match it.ends_with(':') {
        true => format!("{it}\n"),
        false => format!("/*0010*/ {it} ; /* 0x3f80000000057435 */\n /* 0x000fe20000000f00 */\n"),
    };
    format!(".text.k:\n{}", String::from_iter(code.split([';', '\n']).map(str::trim).map(line)))
}

fn first_constant(stores: crate::error::Result<Stores>) -> Option<u64> {
    stores.unwrap()["k"][0].constant
}

#[test]
fn a_ptx_register_is_a_constant_only_if_one_plain_move_defines_it() {
    let read = |between: &str| {
        let body = format!("mov.u32 %r2, -7; mov.b32 %r1, %r2; {between} st.global.u32 [%rd1+8], %r1;");
        first_constant(ptx::stores(&kernel(&body)))
    };
    for harmless in
        ["vsub.s32.s32.s32 %r10.h1, %r1.b2, %r1.h1, %r1;", "{ .reg .b32 %r1; mov.b32 %r1, 1; }", "st.param.b32 [x], 5;"]
    {
        assert_eq!(read(harmless), Some(-7i64 as u64), "{harmless}");
    }
    for write in [
        "vsub.s32.s32.s32 %r1.h1, %r2.b2, %r3.h1, %r4;",
        "mov.b64 {%r3,\t%r2}, %rd2;",
        "shfl.sync.up.b32 %r1|%p1, %r2, 1, 0, -1;",
        "call (%r1), f;",
        "@%p1 mov.u32 %r01, 8;",
        "{ .reg .b32 %r<1>; L: add.s32 %r1, %r2, 1; }",
    ] {
        assert_eq!(read(write), None, "{write}");
    }
}

#[test]
fn code_past_a_limit_is_refused() {
    let nested = |depth, [open, inside, close]: [&str; 3]| open.repeat(depth) + inside + &close.repeat(depth);
    let refusal = |text: &str| ptx::stores(text).err().map(|it| it.to_string()).unwrap_or_default();
    assert_eq!(refusal(&kernel(&nested(ptx::MOST_NESTED_BLOCKS - 1, ["{", "ret;", "}"]))), "");
    assert!(refusal(&kernel(&nested(ptx::MOST_NESTED_BLOCKS, ["{", "ret;", "}"]))).contains("blocks nest more than"));
    for parts in
        [["(", "1", ")"], ["{", "1", "}"], ["[", "1", "]"], ["a[", "1", "]"], ["~", "1", ""], ["0?1:", "1", ""]]
    {
        let operand = |depth| refusal(&kernel(&format!("mov.b32 %r1, {};", nested(depth, parts))));
        assert_eq!(operand(ptx::MOST_OPERAND_NESTING - 1), "");
        assert_eq!(operand(100_000), "line 3 cannot be read as PTX: an operand nests more than 256 deep");
    }
    let is_read = |depth| sass::instructions(&listing(&format!("MOV R1, {}", nested(depth, ["[", "R2", "]"])))).is_ok();
    assert_eq!([sass::MOST_NESTING, sass::MOST_NESTING + 1].map(is_read), [true, false]);
    let huge = String::from_utf8(vec![0; sass::MOST_BYTES + 1]).unwrap();
    assert!(refusal(&huge[..=ptx::MOST_BYTES]).contains("larger than") && sass::instructions(&huge).is_err());
}
