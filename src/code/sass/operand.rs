//! The operands of machine instructions.

use super::MOST_NESTING;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    pub is_uniform: bool,
    pub is_predicate: bool,
    pub number: u16,
}

impl Register {
    /// The one so many further on.
    pub fn plus(self, count: u16) -> Register {
        Register { number: self.number + count, ..self }
    }
}

#[derive(Debug, PartialEq)]
pub enum Value<'a> {
    Register(Register),
    /// `RZ` or `URZ`.
    Zero,
    /// `PT` or `UPT`.
    True,
    /// Without its sign.
    Integer(u64),
    /// What stands before the brackets, and the terms in each pair: `c[0x0][R2+0x8]`, `desc[UR4][R2.64]` or `[R1]`.
    Memory(&'a str, Vec<Vec<Operand<'a>>>),
    Label(&'a str),
    /// A float, a special register, a barrier, a relocation or anything new. Its text says which.
    Other,
}

#[derive(Debug, PartialEq)]
pub struct Operand<'a> {
    /// Without a last `.reuse`.
    pub text: &'a str,
    /// Any of `-`, `~`, `!` and the `|` of a magnitude.
    pub signs: &'a str,
    pub value: Value<'a>,
    /// Of a register, such as `.H0_H0` or `.64`.
    pub selector: &'a str,
}

impl<'a> Operand<'a> {
    fn parse(text: &'a str) -> Operand<'a> {
        let text = text.strip_suffix(".reuse").unwrap_or(text);
        let (signs, body) = text.split_at(text.bytes().take_while(|it| b"-~!|".contains(it)).count());
        let (name, rest) = body.split_at(body.bytes().position(|it| b".|[".contains(&it)).unwrap_or(body.len()));
        let (is_uniform, plain) = name.strip_prefix('U').map_or((false, name), |it| (true, it));
        let value = match plain.as_bytes() {
            _ if rest.starts_with('[') => {
                let brackets =
                    rest.split_inclusive(']').filter_map(|it| it.trim_start().strip_prefix('[')?.strip_suffix(']'));
                let terms = brackets.map(|it| list(it, b"+ ")).collect::<Option<_>>();
                terms.map_or(Value::Other, |it| Value::Memory(name, it))
            }
            b"RZ" => Value::Zero,
            b"PT" => Value::True,
            [kind @ (b'R' | b'P'), ..] => plain[1..].parse::<u8>().map_or(Value::Other, |number| {
                Value::Register(Register { is_uniform, is_predicate: *kind == b'P', number: number.into() })
            }),
            [b'0', b'x', ..] if !is_uniform => u64::from_str_radix(&body[2..], 16).map_or(Value::Other, Value::Integer),
            _ => body.strip_prefix("`(").and_then(|it| it.strip_suffix(')')).map_or(Value::Other, Value::Label),
        };
        let rest = if let Value::Memory(..) = value { rest.rsplit(']').next().unwrap_or_default() } else { rest };
        let selector = if rest.starts_with(['.', '|']) && value != Value::Other { rest.trim_matches('|') } else { "" };
        Operand { text, signs, selector: selector.strip_prefix(".reuse").unwrap_or(selector), value }
    }

    /// A register or a predicate, whatever its signs.
    pub fn register(&self) -> Option<Register> {
        if let Value::Register(register) = self.value { Some(register) } else { None }
    }

    /// One that holds a word.
    pub fn data_register(&self) -> Option<Register> {
        self.register().filter(|it| !it.is_predicate)
    }

    pub fn label(&self) -> Option<&'a str> {
        if let Value::Label(name) = self.value { Some(name) } else { None }
    }

    pub fn integer(&self) -> Option<u64> {
        match (self.signs, &self.value) {
            ("", Value::Zero) => Some(0),
            ("", Value::Integer(bits)) => Some(*bits),
            ("-", Value::Integer(bits)) => Some(bits.wrapping_neg()),
            _ => None,
        }
    }
}

/// Cut at the separators that stand outside any brackets.
pub fn list<'a>(text: &'a str, separators: &[u8]) -> Option<Vec<Operand<'a>>> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' | b'{' => depth = Some(depth + 1).filter(|&it| it <= MOST_NESTING)?,
            b')' | b']' | b'}' => depth = depth.checked_sub(1)?,
            // Some listings have a space inside `c[0x0] [0x160]`.
            b' ' if text[..at].ends_with(']') && text[at..].starts_with(" [") => {}
            b',' | b' ' | b'+' if depth == 0 && separators.contains(&byte) => {
                all.extend((start < at).then(|| Operand::parse(&text[start..at])));
                start = at + 1;
            }
            _ => {}
        }
    }
    all.extend((start < text.len()).then(|| Operand::parse(&text[start..])));
    (depth == 0).then_some(all)
}
