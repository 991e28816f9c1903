//! The architecture of a GPU, from its name.

/// Each architecture with the words that tell its GPUs. A name may have other words around them.
#[rustfmt::skip]
const GPUS: [(u32, &[&str]); 15] = [
    (60, &["P100", "GP100"]),
    (61, &["P4", "P40", "GTX 1050", "GTX 1060", "GTX 1070", "GTX 1080"]),
    (70, &["V100", "V100S", "GV100", "TITAN V"]),
    (72, &["XAVIER"]),
    (75, &["T4", "T4G", "T400", "T500", "T550", "T600", "T1000", "T1200", "T2000", "QUADRO RTX", "TITAN RTX",
           "GTX 1630", "GTX 1650", "GTX 1660", "RTX 2060", "RTX 2070", "RTX 2080"]),
    (80, &["A30", "A100", "A800"]),
    (86, &["A2", "A10", "A10G", "A16", "A40", "A400", "A500", "A1000", "A2000", "A3000", "A4000", "A4500", "A5000",
           "A5500", "A6000", "RTX 2050", "RTX 3050", "RTX 3060", "RTX 3070", "RTX 3080", "RTX 3090"]),
    (87, &["ORIN"]),
    (89, &["L2", "L4", "L20", "L40", "L40S", "ADA", "RTX 4050", "RTX 4060", "RTX 4070", "RTX 4080", "RTX 4090"]),
    (90, &["H20", "H100", "H200", "H800", "GH200"]),
    (100, &["B100", "B200", "GB200"]),
    (103, &["B300", "GB300"]),
    (110, &["THOR"]),
    (120, &["RTX PRO", "RTX 5050", "RTX 5060", "RTX 5070", "RTX 5080", "RTX 5090"]),
    (121, &["GB10", "DGX SPARK"]),
];

/// Words that people run together with the next, as in `rtx4090`.
const BRANDS: [&str; 4] = ["RTX", "GTX", "JETSON", "TESLA"];

/// In capitals, with a space before and after each word. A model's number loses its letters, as in `3090Ti`.
fn words(name: &str) -> String {
    let spaced = BRANDS.iter().fold(name.to_uppercase(), |name, brand| name.replace(brand, &format!(" {brand} ")));
    let word = |word: &str| match word.starts_with(|c: char| c.is_ascii_digit()) {
        true => format!("{} ", word.trim_end_matches(char::is_alphabetic)),
        false => format!("{word} "),
    };
    " ".to_string()
        + &spaced.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).map(word).collect::<String>()
}

/// The number of each architecture that the name tells of. That is one for the name of one GPU.
pub fn architectures_of(name: &str) -> Vec<u32> {
    let words = words(name);
    let is_named = |models: &[&str]| models.iter().any(|model| words.contains(&format!(" {model} ")));
    GPUS.iter().filter(|(_, models)| is_named(models)).map(|(number, _)| *number).collect()
}
