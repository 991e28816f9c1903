//! The operands of PTX instructions, with each name resolved in the block that declares it.

use super::constant::Constant;
use super::lexer::Lexer;
use rustc_hash::FxHashMap;

/// A scalar register, or one lane of a vector register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Register {
    /// The place of its name among those that the function declares.
    pub declaration: u32,
    /// Its number in a family such as `%r<20>`, and its lane.
    index: (u32, u8),
    /// In bits.
    pub width: u32,
}

impl Register {
    /// In its family.
    pub fn number(self) -> u32 {
        self.index.0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// It is negated by `!` or `-`. `selector` is such as `.h1`, or empty.
    Register {
        register: Register,
        is_negated: bool,
        selector: &'a str,
    },
    Number(Constant),
    /// In braces, in parentheses, or around `|`; or a whole vector register.
    List(Vec<Operand<'a>>),
    /// A base and an offset in bytes. The base of `[texture, {x}]` and of `array[index]` is a list.
    Address(Box<Operand<'a>>, u64),
    /// A variable or a register with an offset, outside brackets.
    Sum(Box<Operand<'a>>, u64),
    /// Where a `bra` goes: the label's place among the function's statements.
    Label(usize),
    /// A variable, a function, a special register, or the sink `_`; and a selector such as `.x`.
    Symbol(&'a str, &'a str),
}

impl Operand<'_> {
    /// The operand itself, or the members of a list.
    pub fn members(&self) -> &[Self] {
        if let Operand::List(members) = self { members } else { std::slice::from_ref(self) }
    }

    pub fn register(&self) -> Option<Register> {
        if let Operand::Register { register, .. } = self { Some(*register) } else { None }
    }
}

#[derive(Clone, Copy)]
pub struct Declaration {
    pub number: u32,
    /// Of a register. A variable has none.
    pub width: Option<u32>,
    pub lanes: u8,
    /// How many a family has.
    pub count: u64,
}

/// One pair of braces. Inline asm declares the same names again and again.
#[derive(Default)]
pub struct Block<'a> {
    pub singles: FxHashMap<&'a [u8], Declaration>,
    pub families: FxHashMap<&'a [u8], Declaration>,
    /// By their places among the statements: its labels, and the branches in it that have not found theirs.
    pub labels: FxHashMap<&'a str, usize>,
    pub branches: Vec<usize>,
}

impl<'a> Lexer<'a> {
    /// `blocks` are those that are open, outermost first.
    #[inline(always)]
    pub fn operand(&mut self, blocks: &[Block]) -> Option<Operand<'a>> {
        let first = self.simple_operand(blocks)?;
        if matches!(self.peek(), b'|' | b'+' | b'[') { self.continued(first, blocks) } else { Some(first) }
    }

    #[cold]
    fn continued(&mut self, first: Operand<'a>, blocks: &[Block]) -> Option<Operand<'a>> {
        Some(match self.take(1) {
            "|" => Operand::List([first.members(), &[self.simple_operand(blocks)?]].concat()),
            "+" => Operand::Sum(first.into(), self.expression()?.bits(64)),
            _ => Operand::Address(Operand::List([vec![first], self.members(blocks, b']')?].concat()).into(), 0),
        })
    }

    /// After an opening bracket.
    pub fn members(&mut self, blocks: &[Block], end: u8) -> Option<Vec<Operand<'a>>> {
        let all = if self.peek() == end { Vec::new() } else { self.nested(|it| it.list(|it| it.operand(blocks)))? };
        self.expect(end).map(|_| all)
    }

    pub fn simple_operand(&mut self, blocks: &[Block]) -> Option<Operand<'a>> {
        if self.eat(b'{') {
            return self.members(blocks, b'}').filter(|it| !it.is_empty()).map(Operand::List);
        } else if self.eat(b'[') {
            // `.unified` may follow.
            let (mut inside, _) = (self.members(blocks, b']')?, self.dotted());
            return Some(match if inside.len() > 1 { Operand::List(inside) } else { inside.pop()? } {
                Operand::Sum(base, offset) => Operand::Address(base, offset),
                base => Operand::Address(base.into(), 0),
            });
        }
        let (at, line, is_negated) = (self.at, self.line, self.eat(b'!') || self.eat(b'-'));
        let Some(name) = self.name().filter(|&it| it != "WARP_SZ") else {
            (self.at, self.line) = (at, line);
            return self.expression().map(Operand::Number);
        };
        let selector = self.dotted().unwrap_or_default();
        let Some((Declaration { number, width: Some(width), lanes, .. }, index)) = declaration(name, blocks) else {
            return (!is_negated).then_some(Operand::Symbol(name, selector));
        };
        let lane = |lane, selector| {
            let register = Register { declaration: number, index: (index, lane), width };
            Operand::Register { register, is_negated, selector }
        };
        Some(match (lanes, selector) {
            (1, _) => lane(0, selector),
            (_, "") => Operand::List((0..lanes).map(|it| lane(it, "")).collect()),
            _ => lane(".x.y.z.w.r.g.b.a".find(selector)? as u8 / 2 % 4, self.dotted().unwrap_or_default()),
        })
    }
}

/// With the name's number in its family.
#[inline(always)]
fn declaration(name: &str, blocks: &[Block]) -> Option<(Declaration, u32)> {
    let (mut family, mut index, mut scale) = (name.as_bytes(), 0_u32, 1_u32);
    while let [rest @ .., digit @ b'0'..=b'9'] = family {
        index = index.saturating_add(scale.saturating_mul((digit - b'0').into()));
        (family, scale) = (rest, scale.saturating_mul(10));
    }
    let is_member = |it: &&Declaration| scale > 1 && u64::from(index) < it.count;
    let member = |block: &Block| block.families.get(family).filter(is_member).map(|it| (*it, index));
    blocks.iter().rev().find_map(|block| member(block).or_else(|| Some((*block.singles.get(name.as_bytes())?, 0))))
}
