//! The architectures whose answers are those of a measured one, since nvcc gives both the same instructions.

use crate::finding::Finding;
use crate::toolchain::Arch;

struct Aliases {
    measured: &'static str,
    names: &'static [&'static str],
    /// The findings whose instructions differ in some release, and which therefore get no answer.
    except: &'static [&'static str],
}

/// docs/known.md has the counts, and the last test below makes them.
const ALIASES: [Aliases; 5] = [
    Aliases { measured: "sm_86", names: &["sm_88"], except: &[] },
    Aliases { measured: "sm_90", names: &["sm_90a"], except: &[] },
    Aliases { measured: "sm_100", names: &["sm_100a", "sm_100f"], except: &[] },
    Aliases {
        measured: "sm_100",
        names: &["sm_103", "sm_103a", "sm_103f"],
        except: &[
            "callee-overwrites-uniform-register",
            "complex-sqrt-left-half",
            "copysign-of-nan",
            "ftz-flushes-a-double",
            "jn-of-zero",
            "low-byte-of-double-minimum",
            "narrow-counter-unrolled-too-far",
            "shuffled-constant-decides-branch",
            "yn-of-minus-zero",
        ],
    },
    Aliases { measured: "sm_120", names: &["sm_120a", "sm_120f", "sm_121", "sm_121a", "sm_121f"], except: &[] },
];

/// The measured architecture whose cells answer for this one. A finding for a name such as sm_100a may use what the plain
/// name lacks, so it has none.
pub fn measured_for(arch: &Arch, finding: &Finding) -> Option<&'static str> {
    let name = arch.to_string();
    let aliases = ALIASES.iter().find(|it| it.names.contains(&name.as_str()))?;
    (!finding.target.arch.has_suffix() && !aliases.except.contains(&finding.name().as_str()))
        .then_some(aliases.measured)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::sass;
    use crate::commands::known;
    use crate::run::kernel_name;
    use crate::toolchain::{Target, Toolkit, install::install};
    use indexmap::IndexMap;
    use rayon::prelude::*;
    use std::collections::{BTreeMap, BTreeSet};

    /// By each finding's name: the instructions of its kernel, or for a failure to compile whether it compiles.
    type Code = BTreeMap<String, Vec<String>>;

    /// The findings have one kind, build and flags.
    fn code_of_file(target: &Target, findings: &[&Finding]) -> Code {
        let (first, instances) = (findings[0], Vec::from_iter(findings.iter().map(|it| it.instance.as_ref())));
        let source = first.instance.kind().unit(&instances).source(first.build);
        let compiled = target.with_flags(first.target.flags.clone()).compile(&source, first.build);
        if first.failure.is_to_compile() || (compiled.is_err() && findings.len() == 1) {
            return [(first.name(), vec![format!("compiles: {}", compiled.is_ok())])].into();
        }
        let Ok(compiled) = compiled else {
            return findings.chunks(findings.len().div_ceil(2)).flat_map(|half| code_of_file(target, half)).collect();
        };
        let listing = compiled.machine_code(&target.toolkit.nvdisasm().unwrap()).unwrap();
        let kernel = |(index, finding): (usize, &&Finding)| {
            let start = format!("{}:", kernel_name(index + finding.instance.place_in_code().0));
            let own = listing.split("\n.text.").find(|it| it.starts_with(&start)).unwrap();
            let instructions = sass::instructions(&format!(".text.{own}")).unwrap();
            let may_be_endless = finding.failure.value().is_none();
            assert!(may_be_endless || instructions.iter().any(|it| it.contains(" EXIT")), "{}", finding.name());
            (finding.name(), instructions)
        };
        findings.iter().enumerate().map(kernel).collect()
    }

    fn code(toolkit: &Toolkit, arch: &str, findings: &[&Finding]) -> Code {
        let target = Target::new(toolkit.clone(), Arch::parse(arch).unwrap(), Vec::new()).unwrap();
        let mut files = IndexMap::<_, Vec<&Finding>>::new();
        for &it in findings.iter().filter(|it| !it.target.arch.has_suffix() && it.instance.obstacle(&target).is_none())
        {
            let alone = (it.failure.is_to_compile() || it.instance.cost().is_none()).then(|| it.name());
            files.entry((it.instance.kind().name(), it.build, &it.target.flags, alone)).or_default().push(it);
        }
        files.values().flat_map(|file| code_of_file(&target, file)).collect()
    }

    /// For each pair of a measured architecture and another that the release has: how many findings have the same code
    /// for both, and the names of the others.
    fn compared<'a>(
        release: &str,
        pairs: &[(&'a str, &'a str)],
        findings: &[&Finding],
    ) -> Vec<((&'a str, &'a str), usize, Vec<String>)> {
        let toolkit = install(release).unwrap();
        let is_there = |name: &str| Arch::parse(name).unwrap().releases().unwrap().contains(toolkit.release());
        let pairs = Vec::from_iter(pairs.iter().copied().filter(|(_, other)| is_there(other)));
        let names = BTreeSet::from_iter(pairs.iter().flat_map(|&(own, other)| [own, other]));
        let codes: BTreeMap<_, _> = names.into_par_iter().map(|name| (name, code(&toolkit, name, findings))).collect();
        let counts = |pair: (&'a str, &'a str)| {
            let (measured, other) = (&codes[pair.0], &codes[pair.1]);
            let differing = Vec::from_iter(other.keys().filter(|it| measured.get(*it) != other.get(*it)).cloned());
            (pair, other.len() - differing.len(), differing)
        };
        pairs.into_iter().map(counts).collect()
    }

    /// Those of the findings for which `known` does not take the one architecture's answer for the other.
    fn unanswered((measured, other): (&str, &str), findings: &[&Finding]) -> Vec<String> {
        let is_unanswered = |it: &&&Finding| measured_for(&Arch::parse(other).unwrap(), it) != Some(measured);
        let compared = findings.iter().filter(|it| !it.target.arch.has_suffix());
        BTreeSet::from_iter(compared.filter(is_unanswered).map(|it| it.name())).into_iter().collect()
    }

    fn alias_pairs() -> impl Iterator<Item = (&'static str, &'static str)> {
        ALIASES.iter().flat_map(|it| it.names.iter().map(|name| (it.measured, *name)))
    }

    #[test]
    fn in_a_sample_an_answer_is_taken_from_another_architecture_just_where_the_instructions_are_the_same() {
        let sample = ["clamp-of-nan", "copysign-of-nan", "mul24-square-sign", "three-way-max-drops-negation"];
        let sample = sample.map(|it| known::find(it).unwrap());
        let pairs = Vec::from_iter(alias_pairs().chain([("sm_86", "sm_87")]));
        for release in ["13.0.88", "13.5.37"] {
            for (pair, _, differing) in compared(release, &pairs, &sample) {
                assert_eq!(differing, unanswered(pair, &sample), "{release} {pair:?}");
            }
        }
    }

    #[test]
    #[ignore = "compiles every finding for 19 architectures with two releases"]
    fn the_aliases_are_the_names_that_give_the_same_instructions_for_nine_findings_in_ten() {
        let others = [
            ("sm_80", "sm_87"),
            ("sm_86", "sm_87"),
            ("sm_100", "sm_110"),
            ("sm_120", "sm_110"),
            ("sm_100", "sm_107"),
            ("sm_120", "sm_107"),
        ];
        let (pairs, findings) = (Vec::from_iter(alias_pairs().chain(others)), Vec::from_iter(known::findings()));
        let mut in_any_release = BTreeMap::<_, BTreeSet<String>>::new();
        for release in ["13.0.88", "13.5.37"] {
            for (pair, same, differing) in compared(release, &pairs, &findings) {
                println!("{release} {pair:?}: the same for {same} of {}", same + differing.len());
                assert_eq!(same >= 9 * differing.len(), !others.contains(&pair), "{release} {pair:?}");
                in_any_release.entry(pair).or_default().extend(differing);
            }
        }
        for pair in alias_pairs() {
            assert_eq!(Vec::from_iter(in_any_release[&pair].clone()), unanswered(pair, &findings), "{pair:?}");
        }
    }
}
