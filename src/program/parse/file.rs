//! Lowers a whole program in the form in which it is printed.

use super::{Builder, Meaning, Traits, invalid};
use crate::cxx::{self, Dialect, Form, Node, Result};
use crate::program::syntax::{Extent, Program, Storage, Variable, WARP, prologue};

impl Program {
    /// With the name that the text has for each input and parameter, by its index. That need not be the one it is printed with.
    pub fn parse_with_names(text: &str) -> crate::error::Result<(Program, Vec<String>)> {
        let program = cxx::parse(text, Dialect::File, &[]).and_then(|tree| Builder::new(None).file(&tree));
        let (mut program, names) = program.map_err(|diagnostic| diagnostic.in_text(text))?;
        let name = |former| names.iter().find(|it| it.1 == former).map_or("", |it| it.0).to_string();
        let names = program.make_canonical().into_iter().map(name).collect();
        program.check().map_err(invalid)?;
        Ok((program, names))
    }

    #[cfg(test)]
    pub fn parse(text: &str) -> crate::error::Result<Program> {
        Program::parse_with_names(text).map(|it| it.0)
    }
}

/// The first of the nodes, which must be written as that code.
fn take<'n, 'a>(nodes: &mut &'n [Node<'a>], code: &str, parent: &Node) -> Result<&'n Node<'a>> {
    let node = nodes.split_off_first().ok_or_else(|| parent.span.error(format!("`{code}` is missing"), "add it"))?;
    let head = if node.form == Form::Function { &node[0] } else { node };
    if head.is_written_as(code) { Ok(node) } else { Err(node.first_token().expected(&format!("`{code}`"))) }
}

impl<'a> Builder<'a> {
    fn file(mut self, text: &Node<'a>) -> Result<(Program, Vec<(&'a str, usize)>)> {
        let mut items = &text.children[..];
        self.program.lanes = self.count(&take(&mut items, "constexpr int LANES = ...", text)?[1][0][0], WARP)?;
        while let Some(item) = items.first().filter(|it| it.form == Form::Struct && it[0].text() != "In") {
            items = self.structure(item).map(|()| &items[1..])?;
        }
        let inputs = take(&mut items, "struct In ...", text)?;
        self.buffer(inputs, "in", Storage::Input)?;
        self.buffer(take(&mut items, "struct Out ...", text)?, "out", Storage::Output)?;
        while let Some(item) = items.first().filter(|it| it.form == Form::Function && it.text() != "extern") {
            items = self.function(item).map(|()| &items[1..])?;
        }
        let kernel = take(&mut items, "extern \"C\" __global__ void", text)?;
        let (mut parameters, mut body) = (&kernel.children[3..], &kernel[2].children[..]);
        take(&mut parameters, "const In* in", &kernel[1]).and(take(&mut parameters, "Out* out", &kernel[1]))?;
        let mut names = Vec::from_iter(self.globals.iter().map(|it| (it.1, it.2)));
        for parameter in parameters {
            let variable = self.parameter(parameter, Storage::Parameter)?;
            names.push((parameter[1].text(), variable));
        }
        for (place, name) in inputs.children[1..].iter().flat_map(|it| &it.children[1..]).enumerate() {
            let variable = self.globals[place].2;
            if let Some(load) = prologue(&self.program.variables[variable], name.text()) {
                take(&mut body, &load, &kernel[1]).and(self.define(name.token, Meaning::Variable(variable)))?;
            }
        }
        self.program.body = self.statements(body)?;
        items.first().map_or(Ok((self.program, names)), |it| Err(it.first_token().expected("the end")))
    }

    /// The members of the struct that `pointer` points to.
    fn buffer(&mut self, node: &Node<'a>, pointer: &'a str, storage: Storage) -> Result<()> {
        for (ty, member) in super::declaration::members(node) {
            let is_per_lane = member.spelling().strip_prefix(member.text()) == Some("[LANES]");
            let extent = if is_per_lane { Extent::PerLane } else { self.extent(member)? };
            if extent == Extent::Array(0) || member.children.iter().any(|it| it.form != Form::Length) {
                return Err(member[0].token.expected("a length or `;`"));
            }
            let (element, members) = self.named_type(ty, &[])?;
            let traits = Traits { members, ..Traits::default() };
            let variable = self.add_checked(member, Variable { storage, element, extent }, traits)?;
            self.globals.push((pointer, member.text(), variable));
        }
        Ok(())
    }
}
