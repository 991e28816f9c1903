//! The user's own launch.

use super::{Argument, Array, Field, Fill, Inputs, Interface};
use crate::error::{Error, Result};
use crate::kernel::{self, Launch, Variable};
use crate::number::Ty;
use crate::run::UNWRITTEN;
use std::sync::Arc;

fn array(variable: &Variable) -> Array {
    let listed = if variable.repeats { variable.count() } else { variable.values.len() };
    let cells = (0..listed).map(|it| (it as i64, variable.first_value(it).bits as u64));
    let fill = Fill::Same(if variable.values.is_empty() { UNWRITTEN } else { 0 });
    Array { ty: variable.ty, fill, seed: 0, cells: Arc::new(cells.collect()), length: variable.length }
}

impl Interface {
    /// The same with the fields and the names that a launch has. The launch must fit the parameters.
    pub fn with_launch(&self, launch: &Launch) -> Result<(Interface, Inputs)> {
        launch.check_sizes(&self.sizes)?;
        if !self.allows(launch.block) {
            return Err(Error::Input(format!("the launch bounds of `{}` do not allow its block", launch.kernel)));
        }
        let (mut fields, mut arguments) = (Vec::new(), Vec::new());
        for (parameter, members) in launch.arguments.iter().enumerate() {
            let mut offset = 0;
            for &kernel::Argument { variable: index, offset: pointed } in members {
                let variable = &launch.variables[index];
                let (ty, pointee) = pointed.map_or((variable.ty, None), |_| (Ty::I64, Some(variable.ty)));
                for element in 0..pointed.map_or(variable.count(), |_| 1) {
                    fields.push(Field { parameter, offset, ty, pointee, is_read: true });
                    arguments.push(match pointed {
                        Some(element) => Argument::Pointer(index, element * variable.ty.bytes() as i64),
                        None => Argument::Number(variable.first_value(element).bits as u64),
                    });
                    offset += ty.bytes();
                }
            }
        }
        let Launch { grid, block, dynamic_shared_bytes, .. } = *launch;
        let arrays = launch.variables.iter().map(array).collect();
        let inputs =
            Inputs { grid, block, dynamic_shared_bytes, arguments, arrays, displacement: 0, is_reversed: false };
        Ok((Interface { fields, ..self.clone() }, inputs))
    }
}
