//! The line of PTX that each instruction comes from, which ptxas records under `-lineinfo`.

use super::module::CODE;
use gimli::{DebugLine, DebugLineOffset, LittleEndian};

pub const SECTION: &str = ".nv_debug_line_sass";

/// For each of so many instructions, or 0. The section's addresses have been relocated.
pub fn ptx_lines(section: &[u8], instructions: usize) -> gimli::Result<Vec<u32>> {
    let (mut lines, mut offset) = (vec![0; instructions], 0);
    while offset < section.len() {
        let program = DebugLine::new(section, LittleEndian).program(DebugLineOffset(offset), 8, None, None)?;
        offset += program.header().unit_length() + usize::from(program.header().format().initial_length_size());
        let (mut rows, mut open) = (program.rows(), None);
        while let Some((_, row)) = rows.next_row()? {
            let place = (row.address().saturating_sub(CODE) as usize / 16).min(instructions);
            if let Some((start, line)) = open.filter(|&(start, _)| start < place) {
                lines[start..place].fill(line);
            }
            open = (!row.end_sequence()).then(|| (place, row.line().map_or(0, |it| it.get() as u32)));
        }
    }
    Ok(lines)
}
