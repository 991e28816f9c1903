//! A kernel with a `main` that launches it and checks its output.

use super::case::{Cell, KernelCase, places_of};
use super::launch::Variable;
use super::unit::STACK_BYTES;
use crate::finding::Failure;
use crate::number::{Ty, Value};
use crate::run::UNWRITTEN;

/// So many elements are checked, from the first wrong one on.
const MOST_CHECKED: usize = 32;
/// Of a longer array, only the parts that are not zero are listed.
const MOST_LISTED: usize = 1024;

const ALLOCATE: &str = r#"// An array whose elements repeat the values. `before` and `after` further elements lie around it.
template <class T> T* array(size_t count, std::vector<T> values, size_t before = 0, size_t after = 0) {
  T* start = nullptr;
  for (size_t i = 0; values.size() < count; i++) values.push_back(T(values[i]));
  if (!cudaMalloc(&start, (before + count + after) * sizeof(T))) cudaMemcpy(start += before, values.data(), count * sizeof(T), cudaMemcpyHostToDevice);
  return start;
}
"#;

/// The type in which `main` holds an element. Floats are held as their bits, so that every value can be written.
fn held_as(ty: Ty) -> Ty {
    let bits = [Ty::U16, Ty::U32, Ty::U64].into_iter().find(|it| it.bytes() == ty.bytes());
    bits.filter(|_| ty.is_float()).unwrap_or(ty)
}

fn list(values: impl Iterator<Item = Value>) -> String {
    let text = |it: Value| match it.rank() {
        _ if it.ty.is_float() => it.hex(),
        number if it.ty == Ty::I64 && number == it.ty.ranks().0 => it.literal(),
        _ => super::launch::spelled(it),
    };
    Vec::from_iter(values.map(text)).join(", ")
}

impl KernelCase {
    /// The line of `main` that makes a variable, whose name there starts with `the_`.
    fn declaration(&self, index: usize, variable: &Variable) -> String {
        let Variable { name, ty, values, .. } = variable;
        let (held, count) = (held_as(*ty), variable.count());
        let offsets = Vec::from_iter(
            self.launch.arguments.iter().flatten().filter(|it| it.variable == index).map(|it| it.offset),
        );
        let all = || list((0..count).map(|it| variable.first_value(it)));
        if offsets.contains(&None) && offsets.iter().all(Option::is_none) {
            let length = variable.length.map_or(String::new(), |it| format!("[{it}]"));
            return format!("{held} the_{name}{length} = {{{}}};", all());
        }
        let is_sparse = !variable.repeats && !values.is_empty() && count > MOST_LISTED;
        let listed = match values.len() {
            _ if is_sparse => "0".into(),
            0 => format!("({held}){:#x}", u128::from(UNWRITTEN) & ty.mask()),
            1 if values[0].bits == 0 => "0".into(),
            _ if variable.repeats => list(values.iter().copied()),
            _ => all(),
        };
        // The array stays aligned as `cudaMalloc` aligns it.
        let before = offsets.iter().flatten().map(|it| (-it).max(0) as usize).max().unwrap_or(0).next_multiple_of(256);
        let after = offsets.iter().flatten().map(|it| (it - count as i64).max(0)).max().unwrap_or(0);
        let around = if before > 0 || after > 0 { format!(", {before}, {after}") } else { String::new() };
        let mut lines = format!("auto the_{name} = array<{held}>({count}, {{{listed}}}{around});");
        let set = values.iter().enumerate().filter(|(_, it)| is_sparse && it.bits != 0);
        for run in Vec::from_iter(set).chunk_by(|a, b| b.0 - a.0 <= MOST_CHECKED) {
            let (first, last) = (run[0].0, run[run.len() - 1].0);
            let own = list(values[first..=last].iter().copied());
            lines += &format!(
                "\n  {{ {held} part[] = {{{own}}}; cudaMemcpy(the_{name} + {first}, part, sizeof part, cudaMemcpyHostToDevice); }}"
            );
        }
        lines
    }

    /// The lines that make the variables and launch the kernel, which `function` names.
    fn launch_lines(&self, function: &str) -> Vec<String> {
        let launch = &self.launch;
        let mut lines =
            Vec::from_iter(launch.variables.iter().enumerate().map(|(index, it)| self.declaration(index, it)));
        let mut address = |(number, members): (usize, &Vec<super::launch::Argument>)| match members[..] {
            [it] if matches!(it.offset, None | Some(0)) => format!("&the_{}", launch.variables[it.variable].name),
            [it] => {
                lines.push(format!("auto pointer{number} = the_{};", launch.argument_text(&it)));
                format!("&pointer{number}")
            }
            _ => {
                lines.push(format!("std::vector<char> members{number};"));
                for it in members {
                    let (name, size) = (&launch.variables[it.variable].name, launch.size_of(it));
                    let own = it.offset.map_or(format!("auto& it = the_{name}"), |_| {
                        format!("auto it = the_{}", launch.argument_text(it))
                    });
                    lines.push(format!(
                        "{{ {own}; members{number}.insert(members{number}.end(), (char*)&it, (char*)&it + {size}); }}"
                    ));
                }
                format!("members{number}.data()")
            }
        };
        let addresses = Vec::from_iter(launch.arguments.iter().enumerate().map(&mut address)).join(", ");
        lines.extend(
            self.needs_large_stack().then(|| format!("cudaDeviceSetLimit(cudaLimitStackSize, {STACK_BYTES});")),
        );
        lines.push(format!("void* arguments[] = {{{addresses}}};"));
        let (mut shape, shared) = (launch.shape_texts(), launch.dynamic_shared_bytes);
        if shared > 0 {
            lines.push(format!(
                "cudaFuncSetAttribute((void*){function}, cudaFuncAttributeMaxDynamicSharedMemorySize, {shared});"
            ));
        }
        shape.insert(2, "arguments".into());
        lines.push(format!("cudaLaunchKernel((void*){function}, {});", shape.join(", ")));
        lines
    }

    /// Some neighbouring cells, which start with the wrong one, or with the first that the kernel changes.
    fn checked_cells(&self, failure: &Failure) -> &[Cell] {
        let changed = || self.cells.iter().position(|it| self.is_changed(it)).unwrap_or(0);
        let rest = &self.cells[failure.value().map_or_else(changed, |_| failure.output())..];
        let run = rest.chunk_by(|a, b| (a.variable, a.index + 1) == (b.variable, b.index)).next().unwrap_or_default();
        let run = &run[..run.len().min(MOST_CHECKED)];
        &run[..run.iter().rposition(|it| self.is_changed(it)).map_or(run.len().min(1), |it| it + 1)]
    }

    /// The lines that compare those cells. An output that may be any NaN is compared only with itself.
    fn check_lines(&self, failure: &Failure) -> Vec<String> {
        // A wrong address may give a wrong value in one layout of the memory, and a fault in another.
        let (cells, cuda_check) = (self.checked_cells(failure), Failure::cuda_check_for(true));
        let cells = &cells[..cells.iter().skip(1).position(|it| it.right.is_nan()).map_or(cells.len(), |it| it + 1)];
        let Some(&Cell { variable, index, right }) = cells.first() else { return vec![cuda_check] };
        let (name, held) = (&self.launch.variables[variable].name, held_as(right.ty));
        let infinity = right.is_nan().then(|| Value::from_f64(right.ty, f64::INFINITY));
        let differs = infinity.map_or("got[i] != right[i]".into(), |it| {
            format!("(got[i] & {:#x}) <= {}", it.ty.sign_bit() - 1, it.hex())
        });
        let (format, shown) =
            if right.ty.is_signed_integer() { ("%lld", "long long") } else { ("%#llx", "unsigned long long") };
        vec![
            format!("{held} right[] = {{{}}}, got[{}];", list(cells.iter().map(|it| it.right)), cells.len()),
            format!("cudaMemcpy(got, the_{name} + {index}, sizeof got, cudaMemcpyDeviceToHost);"),
            cuda_check,
            format!("for (int i = 0; i < {}; i++)", cells.len()),
            format!(
                r#"  if ({differs}) return printf("{name}[%d]: expected {format}, actual {format}\n", {index} + i, ({shown})right[i], ({shown})got[i]), 1;"#
            ),
        ]
    }

    /// `repro.cu`. For PTX, it runs the kernel that is in `repro.cubin`.
    pub(super) fn program(&self, failure: &Failure) -> String {
        let name = &self.launch.kernel;
        let (source, function, mut lines) = match self.source.clone() {
            _ if self.is_ptx() => {
                let load =
                    r#"cudaLibraryLoadFromFile(&library, "repro.cubin", nullptr, nullptr, 0, nullptr, nullptr, 0);"#;
                let find = format!(r#"cudaLibraryGetKernel(&function, library, "{name}");"#);
                let lines = vec!["cudaLibrary_t library;".into(), "cudaKernel_t function;".into(), load.into(), find];
                (String::new(), "function", lines)
            }
            source if places_of(&source, "main").next().is_some() => {
                (format!("#define main unused_main\n{source}#undef main\n"), name.as_str(), Vec::new())
            }
            source => (source, name.as_str(), Vec::new()),
        };
        lines.extend([self.launch_lines(function), self.check_lines(failure)].concat());
        let lines: String = lines.iter().map(|it| format!("  {it}\n")).collect();
        format!(
            "#include <cstdio>\n#include <vector>\n\n{source}\n{ALLOCATE}\nint main() {{\n{lines}  puts(\"right\");\n}}\n"
        )
    }
}
