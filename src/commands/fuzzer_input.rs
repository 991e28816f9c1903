//! One fuzzer input: a batch of cases.
//!
//! The mutator writes a case file or the text of programs or kernels, so that a stored input means the same to every later
//! release. Any other bytes are taken as the choices from which trees are drawn.

use crate::expr::generate::mutate::is_safe_to_run;
use crate::expr::generate::trees::Style;
use crate::expr::lang::{Case, case_file};
use crate::finding::AnyInstance;
use crate::kernel::KernelCase;
use crate::ops::{self, Op};
use crate::program::ProgramCase;
use arbitrary::{Arbitrary, Unstructured};
use rustc_hash::FxHashSet;

const MOST_DRAWN: usize = 2000;
const PROGRAMS_HEADER: &str = "cufold-programs 1\n";
const KERNELS_HEADER: &str = "cufold-kernels 1\n";
/// It follows each program. Without it, one that is cut off within its last input would be read with another value.
const PROGRAM_END: &str = "// end of program\n";

#[derive(Default)]
pub struct Batch {
    pub(crate) cases: Vec<Case>,
    /// The interpreter decides each of them.
    pub(crate) programs: Vec<ProgramCase>,
    pub(crate) kernels: Vec<KernelCase>,
}

impl Batch {
    /// Whether it holds programs or kernels, whatever its file is called.
    pub(crate) fn has_header(text: &str) -> bool {
        text.starts_with(PROGRAMS_HEADER) || text.starts_with(KERNELS_HEADER)
    }

    pub(crate) fn decode(bytes: &[u8]) -> Batch {
        let text = crate::text::decode(bytes);
        if let Some(programs) = text.strip_prefix(PROGRAMS_HEADER) {
            let whole = programs.split_inclusive(PROGRAM_END).filter_map(|text| text.strip_suffix(PROGRAM_END));
            let programs = whole.filter_map(|text| ProgramCase::parse(text).ok());
            return Batch { programs: programs.filter(|it| it.expected().is_ok()).collect(), ..Batch::default() };
        }
        if let Some(kernels) = text.strip_prefix(KERNELS_HEADER) {
            return Batch { kernels: KernelCase::read_all(kernels), ..Batch::default() };
        }
        if text.starts_with(case_file::MAGIC) {
            // libFuzzer cuts a seed that is too long, so a damaged line is only skipped.
            let lines = text.lines().skip(1).filter(|line| !line.starts_with('#'));
            let cases = lines.filter_map(|line| case_file::read_case(line).ok());
            return Batch { cases: cases.filter(is_safe_to_run).collect(), ..Batch::default() };
        }
        // Known bugs are no seeds: a search that starts from them says little about the search.
        if crate::finding::regressions::is_regression_file(&text) {
            return Batch::default();
        }
        let ops: Vec<&Op> = ops::all().iter().filter(|op| op.since < (13, 0)).collect();
        let (u, mut cases) = (&mut Unstructured::new(bytes), Vec::new());
        let style = Style::swarm(&ops, true, u);
        while !u.is_empty() && cases.len() < MOST_DRAWN {
            cases.push(style.draw(u));
        }
        Batch { cases, ..Batch::default() }
    }

    pub(crate) fn into_instances(self) -> impl Iterator<Item = AnyInstance> {
        let programs = self.programs.into_iter().map(ProgramCase::into_instance);
        let kernels = self.kernels.into_iter().map(KernelCase::into_instance);
        self.cases.into_iter().map(Case::into_instance).chain(programs).chain(kernels)
    }

    /// As many of the cases as fit in `most` bytes, without repeats.
    pub(crate) fn encode(cases: impl IntoIterator<Item = Case>, most: usize) -> Vec<u8> {
        Batch::fitted(case_file::header(), cases.into_iter().map(|case| format!("{case}\n")), most)
    }

    /// As many of the programs as fit in `most` bytes, without repeats.
    pub(crate) fn encode_programs(programs: impl IntoIterator<Item = ProgramCase>, most: usize) -> Vec<u8> {
        Batch::fitted(PROGRAMS_HEADER.into(), programs.into_iter().map(|it| format!("{it}{PROGRAM_END}")), most)
    }

    /// As many of the kernels as fit in `most` bytes.
    pub(crate) fn encode_kernels(kernels: Vec<KernelCase>, most: usize) -> Vec<u8> {
        Batch::fitted(KERNELS_HEADER.into(), kernels.into_iter().map(|it| it.with_history()), most)
    }

    fn fitted(header: String, entries: impl Iterator<Item = String>, most: usize) -> Vec<u8> {
        let (mut text, mut seen) = (header, FxHashSet::default());
        // Repeats count towards the limit, or a small choice of operations would never reach it.
        let mut spent = text.len();
        for entry in entries {
            spent += entry.len();
            if spent > most {
                break;
            } else if seen.insert(entry.clone()) {
                text += &entry;
            }
        }
        if text.len() > most { Vec::new() } else { text.into_bytes() }
    }
}

impl<'a> Arbitrary<'a> for Batch {
    fn arbitrary(u: &mut Unstructured<'a>) -> arbitrary::Result<Batch> {
        u.bytes(u.len()).map(Batch::decode)
    }
}

/// `cargo fuzz fmt` shows the cases as a case file, and programs and kernels as they are stored.
impl std::fmt::Debug for Batch {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        if !self.kernels.is_empty() {
            f.write_str(KERNELS_HEADER)?;
            return self.kernels.iter().try_for_each(|kernel| f.write_str(&kernel.with_history()));
        } else if !self.programs.is_empty() {
            f.write_str(PROGRAMS_HEADER)?;
            return self.programs.iter().try_for_each(|program| write!(f, "{program}{PROGRAM_END}"));
        }
        write!(f, "{}# `cufold replay` on this input shows which cases fail, shrunk.", case_file::write(&self.cases))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::lang::parse_declarations;
    use crate::finding::{Breakdown, Failure, NoResult};
    use crate::program::{Reading, from_statements};

    fn program(declaration: &str) -> ProgramCase {
        from_statements("int t = 100 / i; t + 1", &parse_declarations(&[declaration]).unwrap(), &Reading::default())
            .unwrap()
            .case()
            .unwrap()
    }

    #[test]
    fn programs_are_read_back_unless_they_are_undecided_or_cut_off() {
        let (first, undefined, last) = (program("int i = 3"), program("int i = 0"), program("int i = 25"));
        let bytes = Batch::encode_programs([first.clone(), undefined, first.clone(), last.clone()], usize::MAX);
        let batch = Batch::decode(&bytes);
        assert!(batch.cases.is_empty());
        assert_eq!(batch.programs, [first.clone(), last]);
        for cut in 1..PROGRAM_END.len() + 10 {
            assert_eq!(Batch::decode(&bytes[..bytes.len() - cut]).programs, std::slice::from_ref(&first));
        }
    }

    #[test]
    fn kernels_are_read_back_and_can_be_shrunk_unless_their_text_has_changed() {
        let kernels = KernelCase::draw(&mut fastrand::Rng::with_seed(1), 90, 3).unwrap();
        let texts = Vec::from_iter(kernels.iter().map(ToString::to_string));
        let text = String::from_utf8(Batch::encode_kernels(kernels, usize::MAX)).unwrap();
        let read = |text: &str| Vec::from_iter(Batch::decode(text.as_bytes()).into_instances());
        assert_eq!(Vec::from_iter(read(&text).iter().map(ToString::to_string)), texts);
        assert_eq!(read(&text[..text.len() - 150]).len(), 2);
        let crash = Failure::NoResult(NoResult { how: Breakdown::Crash, message: String::new(), place: None });
        let shrinks = |it: &AnyInstance| !it.simpler(&crash, Default::default(), 0).is_empty();
        let changed = read(&text.replacen("__global__ ", "__global__  ", 1));
        assert_eq!(Vec::from_iter(changed.iter().map(shrinks)), [false, true, true]);
    }

    #[test]
    fn only_the_exact_first_line_makes_an_input_programs() {
        for header in ["cufold-programs 10\n", " cufold-programs 1\n", ""] {
            let batch = Batch::decode(format!("{header}{}{PROGRAM_END}", program("int i = 3")).as_bytes());
            assert!(batch.programs.is_empty(), "{header}");
        }
    }
}
