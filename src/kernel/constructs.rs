//! What a kernel has, as far as its text shows. Signs and normal forms name these constructs.

use crate::cxx::is_name_char;
use wildmatch::WildMatch;

/// A kernel has a construct if one of its lines holds one of the patterns, in which `*` stands for any text. Those that
/// say most about a bug come first.
const CONSTRUCTS: &[(&str, &[&str])] = &[
    ("wgmma", &["wgmma.mma_async"]),
    ("mma", &["mma.sync", "mma.sp"]),
    ("fp8", &["mma*.e4m3", "mma*.e5m2"]),
    ("integer-matrix", &["mma*.s32."]),
    ("double-matrix", &["mma*.f64."]),
    ("bit-matrix", &["mma*.b1."]),
    ("nibble-matrix", &["mma*.s4.", "mma*.u4."]),
    ("half-accumulator", &["mma*.col.f16.", "mma*k16.f16.", "mma*k32.f16."]),
    ("literal-operand", &["mma*\"r\"(0x", "mma*\"f\"(*.0f)", "mma*\"d\"(*.0)"]),
    ("negated-operand", &["mma*(-a", "mma*(-d", "mma*(-in", "mma*(-x", "mma* ^ 0x8", "mma*, -1", "neg_f", "neg_bf"]),
    ("repeated-operand", &["%2,%2", "%3,%3", "%4,%4", "%5,%5", "%6,%6", "%7,%7", "%8,%8", "%9,%9", "%10,%10"]),
    ("repacked-operand", &["repack("]),
    ("ldmatrix", &["ldmatrix."]),
    ("stmatrix", &["stmatrix."]),
    ("movmatrix", &["movmatrix."]),
    ("async-copy", &["cp.async."]),
    ("cache-hint", &["::cache_hint"]),
    ("virtual-base", &[": virtual ", ", virtual ", ": public virtual "]),
    ("virtual-call", &["virtual *(*)"]),
    ("member-pointer", &["::\0", ".\0", "->\0", "= &S*::"]),
    ("indirect-call", &["decltype(&", "? &f", "= +[", "auto *pointer* = f", "call *%r"]),
    ("recursion", &[]),
    ("lambda", &["= [&]", "= [=]", "= [](", "= +[](", "([&]", "([=]"]),
    ("union", &["union "]),
    ("bit-field", &[]),
    ("packed", &["((packed))", "#pragma pack"]),
    ("destructor", &["__device__*~*() {"]),
    ("constructor", &[]),
    ("struct-parameter", &["__grid_constant__"]),
    ("base-class", &["struct * : *{"]),
    ("function-address", &["__device__ auto * = &", "__device__ *(\0*)(*) = "]),
    ("int128", &["__int128"]),
    ("restrict", &["__restrict__"]),
    ("assumption", &["__builtin_assume"]),
    ("memcpy", &["memcpy(", "memset("]),
    ("atomic", &["atomic", " atom.", " red."]),
    ("vector", &["int2", "int4", "char4", "short4", "long2"]),
    ("shuffle", &["__shfl", "shfl.sync"]),
    ("vote", &["__ballot_sync", "__any_sync", "__all_sync", "__match_", "__reduce_", "vote.sync"]),
    ("barrier", &["__syncthreads", "bar.sync"]),
    ("call", &["__noinline__", "call.uni"]),
    ("template", &["template"]),
    ("struct", &["struct "]),
    ("switch", &["switch ("]),
    ("goto", &["goto "]),
    ("shared", &["__shared__", ".shared"]),
    ("constant", &["__constant__", "__grid_constant__"]),
    ("volatile", &["volatile *[", "volatile *\0"]),
    ("unroll", &["#pragma unroll"]),
    ("loop", &["for (", "while ("]),
    ("if", &["if (", " ? "]),
    ("inline-ptx", &["asm(", "asm (", "asm volatile"]),
    ("float", &["float", "double"]),
    ("narrow", &["char", "short"]),
    ("division", &[" / ", " % "]),
    ("shift", &[" << ", " >> "]),
];

type Test = fn(&str) -> bool;

/// A kernel also has a construct if its source passes the test. No pattern can say these.
const TESTS: [(&str, Test); 5] = [
    ("struct-parameter", has_struct_parameter),
    ("indirect-call", |source| {
        source.split("(*").skip(1).any(|it| it.trim_start_matches(is_name_char).starts_with(")("))
    }),
    ("recursion", |source| {
        device_functions(source).any(|(head, body)| head.len() > 1 && calls(body, head[head.len() - 1]))
    }),
    ("constructor", |source| {
        device_functions(source).any(|(head, _)| matches!(head[..], [name] if name.chars().all(is_name_char)))
    }),
    ("bit-field", |source| source.split([';', '{']).any(is_bit_field)),
];

/// Of each, the result type and the name as words, and the body.
fn device_functions(source: &str) -> impl Iterator<Item = (Vec<&str>, &str)> {
    source.match_indices("__device__").filter_map(|(at, _)| {
        let (head, rest) =
            source[at..].split_once('(').filter(|it| !it.0.contains([';', '=']) && !it.1.starts_with('*'))?;
        let body = &rest[rest.find(['{', ';'])?..];
        let mut depth = 0;
        let end = body.find(|c| {
            depth += i32::from(c == '{') - i32::from(c == '}');
            depth == 0
        })?;
        Some((
            head.split_whitespace().filter(|it| !(it.starts_with("__") && it.ends_with("__"))).collect(),
            &body[..end],
        ))
    })
}

/// Whether the kernel takes a struct by value.
fn has_struct_parameter(source: &str) -> bool {
    let head = source.rsplit_once("__global__").and_then(|it| it.1.split('{').next()).unwrap_or_default();
    let is_struct =
        |name: &str| source.lines().any(|it| it.starts_with("struct ") && it.contains(&format!(" {name} {{")));
    let types = head
        .split(['(', ','])
        .skip(1)
        .filter(|it| !it.contains('*'))
        .filter_map(|it| it.split_whitespace().nth_back(1));
    types.into_iter().any(is_struct)
}

fn calls(code: &str, name: &str) -> bool {
    code.match_indices(name)
        .any(|(at, _)| !code[..at].ends_with(is_name_char) && code[at + name.len()..].starts_with(['(', '<']))
}

fn is_bit_field(declaration: &str) -> bool {
    declaration.split_once(':').is_some_and(|(member, width)| {
        let is_member =
            member.split_whitespace().count() > 1 && member.chars().all(|c| is_name_char(c) || c.is_whitespace());
        is_member && width.trim().parse::<u8>().is_ok()
    })
}

/// In a pattern, this character stands for a star itself.
const STAR: char = '\0';

/// In the order of the table.
pub fn of(source: &str) -> Vec<&'static str> {
    let code = source.replace('*', &STAR.to_string());
    let holds = |pattern: &&str| match pattern.split_once('*') {
        None => code.contains(pattern),
        Some((start, _)) => {
            let pattern = WildMatch::new(&format!("*{pattern}*"));
            code.lines().any(|line| line.contains(start) && pattern.matches(line))
        }
    };
    let passes = |name: &str| TESTS.iter().any(|(own, test)| *own == name && test(source));
    CONSTRUCTS.iter().filter(|(name, patterns)| patterns.iter().any(holds) || passes(name)).map(|it| it.0).collect()
}

#[cfg(test)]
pub fn names() -> impl Iterator<Item = &'static str> {
    CONSTRUCTS.iter().map(|it| it.0)
}

/// The threads that must run it together.
pub fn least_threads(source: &str) -> u32 {
    match source {
        _ if source.contains("wgmma") => 128,
        _ if ["_sync(", ".sync.", "__syncwarp"].iter().any(|it| source.contains(it)) => 32,
        _ => 1,
    }
}

/// Whether an architecture has all its instructions, as far as the generators write them.
pub fn is_for(source: &str, arch: u32) -> bool {
    let has = |words: &[&str]| words.iter().any(|it| source.contains(it));
    let least = match () {
        () if has(&["wgmma"]) => return arch == 90,
        () if has(&["stmatrix", "m16n8k4.row.col.f64", "m16n8k8.row.col.f64", "m16n8k16.row.col.f64"]) => 90,
        () if has(&["fence.proxy.async"]) => 90,
        () if has(&[".e4m3", ".e5m2"]) => 89,
        () if has(&["cp.async", "__reduce_", ".bf16", ".tf32", ".col.f64", ".and.popc"]) => 80,
        () if has(&["cvt.rn.f16x2"]) => 80,
        () if has(&["m16n8k16", "m16n8k32", "m16n8k64", "m16n8k128", "m16n8k256"]) => 80,
        () if has(&["mma.sync", "ldmatrix", "movmatrix"]) => 75,
        () => 0,
    };
    arch >= least
}
