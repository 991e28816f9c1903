//! What each exact operation does, in a few words that follow its name.

use crate::expr::lang::Ty;
use crate::ops::{Family, Op, Syntax, without_predicate};
use rug::float::Round;

const CLAMPS: &str = ", clamps to the range of that type, and has a fixed result for a NaN";

/// What the operation does, whatever its type.
pub fn concept(op: &Op) -> &'static str {
    ["half-", "fp128-"].iter().find_map(|group| op.concept.strip_prefix(group)).unwrap_or(op.concept)
}

fn direction(op: &Op) -> &'static str {
    let modifiers =
        [("rz", Round::Zero), ("ru", Round::Up), ("rp", Round::Up), ("rd", Round::Down), ("rm", Round::Down)];
    let by_name = modifiers.into_iter().find(|(own, _)| op.name.split('_').any(|part| part == *own));
    match by_name.map_or(op.round, |(_, round)| round) {
        _ if op.syntax == Syntax::Cast && op.result.is_integer() => "towards zero",
        Round::Zero => "towards zero",
        Round::Up => "up",
        Round::Down => "down",
        _ => "to nearest, with ties to even",
    }
}

/// A test makes sure that every exact row has one.
pub fn meaning(op: &Op) -> Option<String> {
    if let Some(plain) = without_predicate(op) {
        return Some(format!(
            "leaves its destination alone where its guard does not hold, and else {}",
            meaning(plain)?
        ));
    } else if op.instruction.is_some() {
        return of_instruction(op);
    }
    let words = of_floats(op).or_else(|| of_integers(op).map(String::from)).or_else(|| of_packed_integers(op))?;
    let clamps =
        [("_sat", ", then clamps to [0, 1], with +0 for a NaN"), ("_relu", ", then puts 0 for a negative value")];
    Some(clamps.iter().filter(|(suffix, _)| op.name.ends_with(suffix)).fold(words, |words, (_, more)| words + more))
}

fn extreme(op: &Op) -> &'static str {
    if op.documented_name().split('.').next().is_some_and(|it| it.contains("min")) { "smaller" } else { "larger" }
}

fn of_floats(op: &Op) -> Option<String> {
    let words = match concept(op) {
        "round-to-integer" | "rint" => "rounds to the nearest integer, with ties to even",
        "lround" | "round" => "rounds to the nearest integer, with ties away from zero",
        "truncate-to-integer" | "trunc" => "drops the fraction",
        "fp8-to-integer" => return Some(format!("drops the fraction{CLAMPS}")),
        "to-integer" => return Some(format!("rounds to an integer, {}{CLAMPS}", direction(op))),
        "floor" => "rounds down to an integer",
        "ceil" => "rounds up to an integer",
        "directed-to-integer" => return Some(format!("rounds to an integer, {}", direction(op))),
        "fabs" => "clears the sign",
        "negate" => "changes the sign, also of a zero",
        "copysign" => "gives its first argument the sign of its second",
        "signbit" => "is true where the sign bit is set",
        "widen" if op.result.bytes() > op.params[0].bytes() => "keeps the value",
        "fp8-widen" => "keeps the value where the wider type has it",
        "fp8-narrow" | "fp8-from-integer" => {
            "rounds to a value of the small format, and treats an overflow as its mode says"
        }
        "minmax" | "minmax-nan" if !op.params[0].is_integer() => "orders its arguments, with -0 below +0",
        "fminmax" | "minmax" | "min" | "max" => return Some(format!("returns the {} argument", extreme(op))),
        "isinf" => "is true only for an infinity",
        "isnan" if op.params.len() == 1 => "is true only for a NaN",
        "isnan" | "isunordered" => "is true only if an argument is a NaN",
        "isfinite" => "is false only for an infinity or a NaN",
        "isnormal" => "is true only for a number that is finite, and neither zero nor subnormal",
        "classify" if op.name.contains("nan") => "is other than zero only for a NaN",
        "classify" => "gives the sign of an infinity, and else 0",
        "compare" | "isgreater" | "isgreaterequal" | "isless" | "islessequal" | "islessgreater"
            if op.family != Family::Cast =>
        {
            "compares the values, with -0 equal to +0"
        }
        "compare" | "to-bool" | "fp8-to-bool" => "is false only for a zero",
        "bit-cast" if op.result.bytes() < op.params[0].bytes() => "keeps the bits of one half",
        "bit-cast" => "keeps every bit",
        "lanes" => "moves the parts of a pair, and changes none",
        "conj" => "changes the sign of the imaginary part",
        "proj" => "changes only a number with an infinite part",
        "complex-fma" => "multiplies and adds pairs as complex numbers",
        "saturate" => "clamps to [0, 1], with +0 for a NaN",
        "clamp" => "gives the nearest value within its limits",
        "fdim" => "gives the rounded difference where that is positive, and else +0",
        "fmod" => "gives the exact remainder of the quotient without its fraction",
        "remquo" if op.result.is_integer() => {
            "stores the sign and the low three bits of the quotient rounded to nearest"
        }
        "remainder" | "remquo" => "gives the exact remainder of the quotient rounded to nearest",
        "modf" => "splits a number exactly into its integer part and its fraction, each with its sign",
        "frexp" => "splits a number exactly into a power of two and a factor from 0.5 to below 1",
        "ilogb" | "logb" => "gives the exponent of the leading bit, and a fixed value for a zero, an infinity or a NaN",
        "ldexp" => "multiplies by a power of two, and rounds once",
        "nextafter" => "gives the neighbour of its first argument towards its second",
        "nan" => "gives a quiet NaN",
        "fma" | "directed-fma" => return Some(format!("rounds only once, {}", direction(op))),
        "narrow" | "widen" | "integer-to-float" | "from-integer" | "add" | "multiply" | "divide" | "sqrt" => {
            return Some(format!("rounds {}", direction(op)));
        }
        _ if op.family == Family::Directed => return Some(format!("rounds {}", direction(op))),
        _ => return None,
    };
    Some(words.into())
}

fn of_integers(op: &Op) -> Option<&'static str> {
    let is_signed = op.params.first()?.is_signed_integer();
    Some(match (concept(op), op.name.as_str()) {
        ("integer-cast", _) if op.result == Ty::Bool => "is false only for 0",
        ("integer-cast", _) if op.result.bytes() > op.params[0].bytes() && is_signed => "extends the sign",
        ("integer-cast", _) if op.result.bytes() > op.params[0].bytes() => "fills the upper bits with zeros",
        ("integer-cast", _) => "keeps the low bits of the value",
        ("integer-add" | "integer-multiply" | "integer-negate", _) if is_signed => {
            "is exact where it does not overflow"
        }
        ("integer-add" | "integer-multiply" | "integer-negate", _) => "of an unsigned type wraps around",
        ("integer-divide", "/") => "drops the fraction of the quotient",
        ("integer-divide", _) => "gives the remainder, with the sign of the dividend",
        ("integer-compare", _) if is_signed => "compares the values with their signs",
        ("integer-compare", _) => "of an unsigned type compares values that are never negative",
        (name, _) if name.starts_with("cmp_") => "compares the values, whatever their types",
        ("bitwise", _) => "works on each bit alone",
        ("logic", _) => "works on truth values",
        ("select", _) => "gives the arm that its condition chooses",
        ("shift", "<<") => "fills with zeros, and drops the bits that leave the type",
        ("shift", _) if is_signed => "of a signed type fills with the sign",
        ("shift", _) => "of an unsigned type fills with zeros",
        ("abs" | "uabs", _) => "gives the magnitude, which is never negative",
        ("mul24", _) => "gives the low 32 bits of the product of the low 24 bits of its arguments",
        ("mulhi", _) => "gives the upper half of the full product",
        ("hadd", name) if name.contains("rhadd") => "gives the average without an overflow, rounded up",
        ("hadd", _) => "gives the average without an overflow, rounded down",
        ("midpoint", _) => "gives the average without an overflow, rounded towards its first argument",
        ("sad", _) => "adds its third argument to the distance of the other two",
        ("dot-product", _) => "adds the products of the parts of two words to its third argument",
        ("funnel-shift", _) => "shifts two words as one, and gives a word of that",
        ("byte-perm", _) => "picks each byte from the eight of two words",
        ("byte-swap" | "byteswap", _) => "reverses the order of the bytes",
        ("brev", _) => "reverses the order of the bits",
        ("rotl" | "rotr", _) => "rotates the bits",
        ("popc" | "popcount", _) => "counts the bits that are set",
        ("clz" | "countl_zero", _) => "counts the leading zeros",
        ("countl_one", _) => "counts the leading ones",
        ("countr_zero", _) => "counts the trailing zeros",
        ("countr_one", _) => "counts the trailing ones",
        ("ffs", _) => "gives the place of the lowest set bit, counted from 1, or else 0",
        ("bit_width", _) => "gives the number of bits that the value needs",
        ("bit_ceil", _) => "rounds up to a power of two",
        ("bit_floor", _) => "rounds down to a power of two, or gives 0",
        ("has_single_bit", _) => "is true only for a power of two",
        ("ceil_div", _) => "rounds the quotient up",
        ("round_up", _) => "rounds up to a multiple of its second argument",
        ("round_down", _) => "rounds down to a multiple of its second argument",
        ("ilog2" | "ilog10", _) => "rounds the logarithm down",
        ("isqrt", _) => "rounds the square root down",
        ("gcd", _) => "gives the greatest common divisor",
        ("lcm", _) => "gives the least common multiple",
        _ => return None,
    })
}

fn of_packed_integers(op: &Op) -> Option<String> {
    let words = match concept(op) {
        "vabs" | "vabs-saturated" => "takes the magnitude of each part".into(),
        "vneg" | "vneg-saturated" => "negates each part".into(),
        "vadd" | "vadd-saturated" => "adds each pair of parts alone".into(),
        "vsub" | "vsub-saturated" => "subtracts each pair of parts alone".into(),
        "vavg" | "vhadd" => "averages each pair of parts".into(),
        "vabsdiff" => "gives the distance of each pair of parts".into(),
        "vsad" => "sums the distances of the pairs of parts".into(),
        "vcompare" => "compares each pair of parts".into(),
        "vminmax" | "dpx-minmax" => format!("takes the {} value, in each part if it has parts", extreme(op)),
        "dpx-add-minmax" => {
            format!("takes the {} of a sum and its third argument, in each part if it has parts", extreme(op))
        }
        "dpx-predicate" => {
            let relation = if op.name.contains("min") { "<=" } else { ">=" };
            format!("takes the {} value, and sets the predicate of each part to `a {relation} b`", extreme(op))
        }
        _ => return None,
    };
    Some(if op.syntax == Syntax::Call && concept(op).ends_with("saturated") {
        words + ", and saturates"
    } else {
        words
    })
}

/// That of its stem, and then of each modifier that adds a step.
fn of_instruction(op: &Op) -> Option<String> {
    let parts: Vec<&str> = op.documented_name().split('.').collect();
    let (has, is_integer) = (|modifier| parts.contains(&modifier), op.params.first()?.is_integer());
    let stem = if parts[0].starts_with('v') { parts[0].trim_end_matches(['2', '4']) } else { parts[0] };
    let mut words: String = match stem {
        "add" | "mad" if has("cc") => "sets the carry only if the unsigned sum overflows".into(),
        "sub" if has("cc") => "sets the borrow only if its second operand, taken as unsigned, is the larger".into(),
        "mul" | "mad" if has("hi") => "takes the upper half of the full product".into(),
        "mul" | "mad" if has("wide") => "takes the full product".into(),
        "add" | "sub" | "mul" | "mad" | "neg" if is_integer && !has("sat") => {
            "keeps the low bits of the exact result".into()
        }
        "add" | "sub" if is_integer => "takes the exact result".into(),
        "div" | "rem" if is_integer => "divides, and rounds the quotient towards zero or down".into(),
        "add" | "sub" | "fma" if op.params[0] != op.result && !op.result.is_pair() => {
            format!("widens each 16-bit operand exactly, and rounds once, {}", direction(op))
        }
        "add" | "sub" | "mul" | "mad" | "fma" | "div" | "rcp" | "sqrt" => format!("rounds once, {}", direction(op)),
        "min" | "max" if has("xorsign") => {
            format!("takes the {} magnitude, with the exclusive or of the operands' signs", extreme(op))
        }
        "min" | "max" if op.params.len() == 3 => {
            let what = if has("abs") { "magnitude" } else { "value" };
            format!("takes the {} {what} of its first two operands, and then of that and its third", extreme(op))
        }
        "min" | "max" | "vmin" | "vmax" => format!("takes the {} operand", extreme(op)),
        "cvt" if has("pack") => "packs its operands into fields".into(),
        "cvt" if !op.concept.ends_with("-cast") => {
            let whole = [
                ("rni", "the nearest integer"),
                ("rzi", "an integer towards zero"),
                ("rmi", "the integer below"),
                ("rpi", "the integer above"),
            ];
            let rounding = whole.into_iter().find(|(it, _)| has(it)).map(|(_, words)| format!("to {words}"));
            format!(
                "takes its operand as the source type says, and rounds {}",
                rounding.unwrap_or(direction(op).into())
            )
        }
        other => of_stem(other)?.into(),
    };
    let clamps_float = has("sat") && !op.result.is_integer();
    let steps = [
        (stem == "cvt" && !is_integer && op.result.is_integer() && !op.concept.starts_with("fp8"), &CLAMPS[2..]),
        (has("ftz") && stem == "slct", "takes a subnormal third operand for zero"),
        (has("ftz") && stem == "cvt", "flushes subnormal `.f32` operands and results to zero"),
        (has("ftz") && !["slct", "cvt"].contains(&stem), "flushes subnormal operands and results to zero"),
        (has("NaN"), "gives NaN for a NaN"),
        (clamps_float, "clamps to [0, 1], with +0 for a NaN"),
        (has("sat") && !clamps_float, "clamps to the range of its destination"),
        (op.family == Family::Dpx, "does so in each part alone"),
        (stem.starts_with('v') && has("add"), "adds that to its third operand"),
        (has("relu"), "puts 0 for a negative value"),
        (has("satfinite"), "clamps to the finite values"),
        (
            op.concept == "fp8-narrow" && ["e2m1x2", "e2m3x2", "e3m2x2"].into_iter().any(has),
            "gives the greatest for a NaN",
        ),
        (
            op.concept == "video-second-minmax",
            "takes the extreme of that and its third operand, which has the type of the destination",
        ),
        (
            op.concept.starts_with("video") && op.concept.ends_with("merge"),
            "puts that into the selected part of its third operand",
        ),
    ];
    steps.into_iter().filter(|(applies, _)| *applies).for_each(|(_, step)| words += &format!(", and {step}"));
    Some(words)
}

fn of_stem(stem: &str) -> Option<&'static str> {
    Some(match stem {
        "cvt" => "extends its operand as the source type says, whatever the destination type is",
        "neg" => "changes the sign",
        "abs" => "gives the magnitude",
        "copysign" => "gives its second operand the sign of its first",
        "mul24" | "mad24" => "takes 32 bits of the 48-bit product of two 24-bit operands",
        "sad" => "adds its third operand to the distance of the other two",
        "dp2a" | "dp4a" => "adds the products of the parts of two words to its third operand",
        "and" | "or" | "xor" | "not" => "works on each bit alone",
        "cnot" => "gives 1 for 0, and else 0",
        "lop3" => "looks each bit of the result up in its truth table",
        "shl" | "shr" => "takes its count as 32 bits, and clamps it to the width",
        "shf" => "shifts two words as one, and gives a word of that",
        "bfe" => "extracts a field; a signed form fills the rest with bit `min(pos + len - 1, msb)` of the operand",
        "bfi" => "inserts the bits of a field up to the top of the word, and leaves the others",
        "bfind" => "finds the highest bit that is not a sign bit",
        "bmsk" => "makes a mask from a position and a width",
        "szext" => "extends the low bits that it is given the number of",
        "fns" => "finds the n-th set bit of its mask, and gives 0xffffffff if there is none",
        "popc" => "counts the bits that are set",
        "clz" => "counts the leading zeros",
        "brev" => "reverses the order of the bits",
        "prmt" => "picks each byte from the eight of two words, or fills it with the sign of the byte that it picks",
        "mov" => "packs or unpacks the parts of a register, the lowest first",
        "set" | "setp" | "vset" => "compares its operands as their type says",
        "testp" => "tests the class of a number",
        "selp" => "gives its first operand where the predicate is true, and else its second",
        "slct" => "gives its first operand where its third is not negative, and else its second",
        "vadd" => "adds the selected parts exactly",
        "vsub" => "subtracts the selected parts exactly",
        "vabsdiff" => "takes the distance of the selected parts",
        "vavrg" => "averages the selected parts",
        "vshl" | "vshr" => "shifts the selected part into a result of 34 bits",
        "vmad" => {
            "sums an exact product and its third operand with the signs that are written, and takes that operand as unsigned if the product is"
        }
        _ => return None,
    })
}
